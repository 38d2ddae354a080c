#include "tests/bench/node_api.h"

#include <poll.h>
#include <sys/socket.h>

#include <ranges>

#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kUnusedPodBytes = 4000;

std::string served_pod(int pod, int version, bool is_deleting) {
  return BusyNode::spec(
      pod, fmt::format(R"(,"resourceVersion":"{}","annotations":{{"note":"{}"}}{})", version,
                       std::string(kUnusedPodBytes, 'x'),
                       is_deleting ? R"(,"deletionTimestamp":"2026-01-01T00:00:00Z")" : ""));
}

void send_watch_event(const UniqueFd& socket, std::string_view type, std::string_view object) {
  const std::string line = fmt::format(R"({{"type":"{}","object":{}}})", type, object) + '\n';
  send_text(socket, fmt::format("{:x}\r\n{}\r\n", line.size(), line));
}

}  // namespace

NodeApi::NodeApi(int pods) {
  for (int pod = 0; pod < pods; ++pod) {
    pods_[pod] = served_pod(pod, version_, false);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void NodeApi::send_event(std::string_view type, int pod, bool is_deleting) {
  const std::scoped_lock lock(mutex_);
  pods_[pod] = served_pod(pod, ++version_, is_deleting);
  for (const Client& client : clients_) {
    if (client.watches_pods) {
      send_watch_event(client.socket, type, pods_[pod]);
    }
  }
  if (type == "DELETED") {
    pods_.erase(pod);
  }
}

void NodeApi::serve(const std::stop_token& stop) {
  for (Instant bookmark_at = std::chrono::steady_clock::now() + 1min; !stop.stop_requested();) {
    std::vector<pollfd> waits = {{.fd = listener_.get(), .events = POLLIN}};
    for (const Client& client : clients_) {
      waits.push_back({.fd = client.socket.get(), .events = POLLIN});
    }
    poll(waits.data(), waits.size(), 500);
    const std::scoped_lock lock(mutex_);
    const bool sends_bookmarks = std::chrono::steady_clock::now() >= bookmark_at;
    bookmark_at += sends_bookmarks ? 1min : 0min;
    for (std::size_t i = 0; i < clients_.size(); ++i) {
      if (waits[i + 1].revents != 0 && !answer(clients_[i])) {
        clients_[i] = {};
      } else if (sends_bookmarks && clients_[i].is_watch) {
        send_watch_event(clients_[i].socket, "BOOKMARK",
                         fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}}}})", version_));
      }
    }
    std::erase_if(clients_, [](const Client& client) { return !client.socket; });
    if (waits.front().revents != 0) {
      clients_.push_back({UniqueFd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))});
    }
  }
}

// False if the client has hung up.
bool NodeApi::answer(Client& client) {
  const std::string request = receive_text(client.socket, "\r\n\r\n");
  if (words(request).size() < 2) {
    return false;
  }
  const std::string_view path = words(request)[1];
  if (path.contains("watch=true")) {
    client.is_watch = true;
    client.watches_pods = path.contains("/pods");
    send_text(client.socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
    return true;
  }
  const std::string items =
      path.contains("/pods") ? join(std::views::values(pods_), ",") : std::string(kWorkerNode);
  const std::string body =
      path == "/apis" ? R"({"groups":[]})"
                      : fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})",
                                    version_, items);
  send_text(client.socket,
            fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
  return true;
}

}  // namespace cpuwarden::test
