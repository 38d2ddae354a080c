#include "exporters/http/http_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/affinity.h"
#include "agent/io/file.h"
#include "exporters/http/client_tracker.h"
#include "exporters/http/gzip.h"
#include "exporters/http/slow_requests.h"

namespace cpuwarden {
namespace {

// A disconnected client counts until the server's next round, so there is room to spare.
constexpr unsigned kMostConnections = ClientTracker::kMostClients + 64;
constexpr unsigned kIdleSeconds = 90;  // keeps a scraper's connection between scrapes
constexpr std::size_t kRequestBytes = 16384;
constexpr std::size_t kWorthCompressing = std::size_t{64} * 1024;
constexpr int kReceiveBufferBytes = 8192;

Result<int> listen_on(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); error != 0) {
    return fail("cannot resolve {}: {}", excerpt(host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int yes = 1;
  const int no = 0;
  if (fd >= 0) {
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &ClientTracker::kSendBufferBytes, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &kReceiveBufferBytes, sizeof(int));
    if (bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
      return fd;
    }
  }
  const UniqueFd closer(fd);
  return system_failure("listen on", fmt::format("port {} of {}", port, host));
}

Query query_of(MHD_Connection* connection) {
  Query query;
  MHD_get_connection_values(
      connection, MHD_GET_ARGUMENT_KIND,
      [](void* all, MHD_ValueKind /*kind*/, const char* key, const char* value) {
        (*static_cast<Query*>(all))[key] = value != nullptr ? value : "";
        return MHD_YES;
      },
      &query);
  return query;
}

struct ServerState {
  ServerState(ReportStore& reports, SampleRequest* samples)
      : store(reports), sample_request(samples) {}

  ReportStore& store;
  SampleRequest* sample_request;
  ClientTracker clients;
  SlowRequests slow_requests;
  // A cluster's scrape is large, and changes only with an audit.
  struct KeptScrape {
    std::weak_ptr<const Audit> audit;
    std::string variant;
    ClientTracker::Answer answer;
  } kept;

  // Null while the answer is being worked out on another thread.
  ClientTracker::Answer get(MHD_Connection* connection, const std::string& path,
                            bool may_compress) {
    const auto now = std::chrono::steady_clock::now;
    if (auto ready = slow_requests.take_answer(connection)) {
      return clients.offer("", std::move(*ready), now());
    }
    const std::string variant = (may_compress ? "gzip " : "plain ") + path;
    if (auto shared = clients.shareable(variant, now())) {
      return shared;
    }
    if (sample_request != nullptr &&
        (path == "/" || path == "/metrics" || path.starts_with("/api/"))) {
      sample_request->request(now());
    }
    const auto packed = [may_compress](Response response) {
      if (may_compress && response.body.size() >= kWorthCompressing) {
        response.body = gzip(response.body);
        response.is_gzipped = true;
      }
      return response;
    };
    if (const auto slow = store.slow_answer(path, query_of(connection))) {
      slow_requests.begin(connection, [slow, packed] { return packed(slow()); });
      return nullptr;
    }
    const auto fresh = [&] {
      return clients.offer(variant, packed(store.answer(path, now())), now());
    };
    const auto audit = path == "/metrics" ? store.cluster_audit() : nullptr;
    if (audit && (kept.audit.lock() != audit || kept.variant != variant)) {
      kept.answer = nullptr;  // frees the old text before the new one is built
      kept = {audit, variant, fresh()};
    }
    return audit ? kept.answer : fresh();
  }
};

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void note_connection(void* state, MHD_Connection* connection, void** /*context*/,
                     MHD_ConnectionNotificationCode what) {
  ClientTracker& clients = static_cast<ServerState*>(state)->clients;
  // The library made this thread, and this is the first call that it makes on it.
  if (static thread_local bool has_yielded = false; !std::exchange(has_yielded, true)) {
    yield_to_the_reactor();
  }
  if (what == MHD_CONNECTION_NOTIFY_STARTED) {
    clients.arrive(socket_of(connection));
  } else {
    clients.leave(socket_of(connection));
  }
}

void note_end_of_request(void* state, MHD_Connection* connection, void** /*request*/,
                         MHD_RequestTerminationCode /*how*/) {
  static_cast<ServerState*>(state)->slow_requests.take_answer(
      connection);  // the client may have left
  static_cast<ServerState*>(state)->clients.finish(socket_of(connection));
}

// NOLINTBEGIN(readability-non-const-parameter): the library fixes this signature
MHD_Result answer(void* context, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*upload*/, std::size_t* upload_size,
                  void** request) {
  // NOLINTEND(readability-non-const-parameter)
  const std::string_view verb = method;
  const bool reads = verb == "GET" || verb == "HEAD";
  if (reads && *request == nullptr) {  // answering before the request's end forbids keep-alive
    *request = context;
    return MHD_YES;
  }
  if (*upload_size != 0) {
    return MHD_NO;
  }
  // Under a flood of requests this thread would keep its CPU from a correction until the next tick.
  std::this_thread::yield();
  ServerState& state = *static_cast<ServerState*>(context);
  const char* encodings =
      MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
  const auto response =
      reads ? state.get(connection, path, encodings != nullptr && accepts_gzip(encodings))
            : std::make_shared<const Response>(
                  Response{.status = 405, .body = "only GET and HEAD are served\n"});
  if (!response) {
    return MHD_YES;
  }
  state.clients.deliver(socket_of(connection), response);
  MHD_Response* reply = MHD_create_response_from_buffer(
      response->body.size(), const_cast<char*>(response->body.data()), MHD_RESPMEM_PERSISTENT);
  if (reply == nullptr) {
    return MHD_NO;
  }
  MHD_add_response_header(reply, "Content-Type", response->content_type);
  MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(reply, "Vary", "Accept-Encoding");
  if (response->is_gzipped) {
    MHD_add_response_header(reply, "Content-Encoding", "gzip");
  }
  MHD_add_response_header(reply, "Allow", "GET, HEAD");
  const MHD_Result queued = MHD_queue_response(connection, response->status, reply);
  MHD_destroy_response(reply);
  return queued;
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !parse_number<std::uint16_t>(text.substr(colon + 1))) {
    return fail("{} is not an address; write one like :10190, 127.0.0.1:10190 or [::1]:10190",
                excerpt(text));
  }
  std::string_view host = text.substr(0, colon);
  if (strip_prefix(host, "[")) {
    strip_suffix(host, "]");
  }
  return ListenAddress{.host = std::string(host), .port = std::string(text.substr(colon + 1))};
}

Result<HttpServer> HttpServer::start(const ListenAddress& address, ReportStore& store,
                                     SampleRequest* sample_request) {
  auto socket = listen_on(address.host.empty() ? "::" : address.host, address.port);
  if (!socket && address.host.empty()) {
    socket = listen_on("0.0.0.0", address.port);  // a host without IPv6
  }
  if (!socket) {
    return fail("{}; choose another with --web.listen-address", socket.error().message);
  }
  const auto state = std::make_shared<ServerState>(store, sample_request);
  // The library's epoll mode misses a hang-up that arrives together with half a request.
  // clang-format off
  MHD_Daemon* daemon = MHD_start_daemon(
      MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, answer, state.get(),
      MHD_OPTION_LISTEN_SOCKET, *socket,
      MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
      MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, kRequestBytes,
      MHD_OPTION_NOTIFY_CONNECTION, note_connection, state.get(),
      MHD_OPTION_NOTIFY_COMPLETED, note_end_of_request, state.get(),
      MHD_OPTION_END);
  // clang-format on
  if (daemon == nullptr) {
    return system_failure("start", "the HTTP server");
  }
  HttpServer server;
  server.daemon_.reset(daemon, [state](MHD_Daemon* running) {
    state->slow_requests.finish();
    MHD_stop_daemon(running);
  });
  return server;
}

int HttpServer::port() const {
  return MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_BIND_PORT)->port;
}

}  // namespace cpuwarden
