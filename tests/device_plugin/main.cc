// A device plugin whose devices exist only by name. The kubelet finds it by its socket, also after
// a restart.
// usage: device_plugin SOCKET RESOURCE NUMA_NODE... (one node for each device, or - for none)
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <thread>

namespace {

// Encoded messages, by the method that answers with them. Other methods get an empty one.
using Answers = std::map<std::string, std::string>;
constexpr const char* kListAndWatch = "/v1beta1.DevicePlugin/ListAndWatch";

Answers answers_for(const std::string& resource, std::span<char*> nodes) {
  Answers answers;
  protozero::pbf_writer info(answers["/pluginregistration.Registration/GetInfo"]);
  info.add_string(1, "DevicePlugin");
  info.add_string(2, resource);
  info.add_string(4, "v1beta1");
  protozero::pbf_writer(answers["/v1beta1.DevicePlugin/Allocate"]).add_message(1, std::string());
  protozero::pbf_writer list(answers[kListAndWatch]);
  for (int number = 0; const std::string node : nodes) {
    protozero::pbf_writer device(list, 1);
    device.add_string(1, "device-" + std::to_string(number++));
    device.add_string(2, "Healthy");
    if (node != "-") {
      protozero::pbf_writer topology(device, 3);
      protozero::pbf_writer(topology, 1).add_int64(1, std::stoi(node));
    }
  }
  return answers;
}

struct Call {
  std::string method;
  std::string unsent;
};

struct Connection {
  int socket;
  Answers answers;
  std::map<int, Call> calls;  // by stream
};

// nghttp2 copies both, and only its struct wants them mutable.
nghttp2_nv header(std::string& name, std::string& value) {
  return {reinterpret_cast<std::uint8_t*>(name.data()),
          reinterpret_cast<std::uint8_t*>(value.data()), name.size(), value.size(), 0};
}

ssize_t fill_body(nghttp2_session* session, int stream, std::uint8_t* buffer, std::size_t size,
                  std::uint32_t* flags, nghttp2_data_source* source, void* /*connection*/) {
  Call& call = *static_cast<Call*>(source->ptr);
  if (call.unsent.empty()) {
    return NGHTTP2_ERR_DEFERRED;  // the list of devices stays open
  }
  const std::size_t count = call.unsent.copy(reinterpret_cast<char*>(buffer), size);
  call.unsent.erase(0, count);
  if (call.unsent.empty() && call.method != kListAndWatch) {
    *flags = NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    std::array<std::string, 2> text = {"grpc-status", "0"};
    const nghttp2_nv trailer = header(text[0], text[1]);
    nghttp2_submit_trailer(session, stream, &trailer, 1);
  }
  return static_cast<ssize_t>(count);
}

int note_method(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                std::uint8_t /*flags*/, void* connection) {
  if (std::string(name, name + name_size) == ":path") {
    static_cast<Connection*>(connection)
        ->calls[frame->hd.stream_id]
        .method.assign(value, value + value_size);
  }
  return 0;
}

int answer_whole_request(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
  if (frame->hd.type != NGHTTP2_DATA || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) {
    return 0;
  }
  Connection& connection = *static_cast<Connection*>(data);
  Call& call = connection.calls[frame->hd.stream_id];
  const std::string& message = connection.answers[call.method];
  // gRPC's prefix: not compressed, and the length.
  call.unsent = {0, 0, 0, static_cast<char>(message.size() >> 8),
                 static_cast<char>(message.size())};
  call.unsent += message;
  std::array<std::string, 4> text = {":status", "200", "content-type", "application/grpc"};
  const std::array headers = {header(text[0], text[1]), header(text[2], text[3])};
  const nghttp2_data_provider body = {.source = {.ptr = &call}, .read_callback = fill_body};
  return nghttp2_submit_response(session, frame->hd.stream_id, headers.data(), headers.size(),
                                 &body);
}

ssize_t send_bytes(nghttp2_session* /*session*/, const std::uint8_t* bytes, std::size_t size,
                   int /*flags*/, void* connection) {
  const ssize_t sent =
      send(static_cast<Connection*>(connection)->socket, bytes, size, MSG_NOSIGNAL);
  return sent < 0 ? ssize_t{NGHTTP2_ERR_CALLBACK_FAILURE} : sent;
}

void serve(Connection connection) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, note_method);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, answer_whole_request);
  nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
  nghttp2_session* session = nullptr;
  nghttp2_session_server_new(&session, callbacks, &connection);
  nghttp2_session_callbacks_del(callbacks);
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
  std::array<std::uint8_t, 4096> buffer{};
  while (nghttp2_session_send(session) == 0) {
    const ssize_t size = read(connection.socket, buffer.data(), buffer.size());
    if (size <= 0 || nghttp2_session_mem_recv(session, buffer.data(), size) < 0) {
      break;
    }
  }
  nghttp2_session_del(session);
  close(connection.socket);
}

}  // namespace

int main(int count, char** arguments) {
  const std::span<char*> words(arguments, count);
  if (words.size() < 4) {
    (void)std::fputs("usage: device_plugin SOCKET RESOURCE NUMA_NODE...\n", stderr);
    return 2;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string(words[1]).copy(address.sun_path, sizeof address.sun_path - 1);
  const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  if (listener < 0 || bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    std::perror(words[1]);
    return 1;
  }
  const Answers answers = answers_for(words[2], words.subspan(3));
  for (int client = 0; (client = accept(listener, nullptr, nullptr)) >= 0;) {
    std::thread(serve, Connection{client, answers}).detach();
  }
  return 1;
}
