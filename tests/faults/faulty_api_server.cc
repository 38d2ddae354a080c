#include "tests/faults/faulty_api_server.h"

#include <poll.h>
#include <sys/socket.h>

#include "agent/base/text.h"

namespace cpuwarden::test {
namespace {

constexpr std::string_view kHalfAnEvent = R"({"type":"ADDED","object":{"metadata":{"na)";
constexpr std::string_view kServedNode =
    R"({"metadata":{"name":"worker"},"status":{"nodeInfo":{"bootID":"boot-1"}}})";
constexpr std::string_view kServedWorkload =
    R"({"metadata":{"name":"fast-worker","namespace":"power","resourceVersion":"1"},
        "spec":{"powerProfile":"fast","workloadNodes":{"name":"worker","cpuIds":[5]}}})";

std::string http_head(int status) {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}\r\n", status,
                     status == 429 ? "Retry-After: 1\r\n" : "");
}

std::string body_for(std::string_view path, std::string_view pods) {
  if (path == "/apis") {
    return R"({"groups":[{"name":"power.intel.com","preferredVersion":{"version":"v1"}}]})";
  }
  const std::string_view object = path.contains("/nodes")            ? kServedNode
                                  : path.contains("/powerworkloads") ? kServedWorkload
                                  : path.contains("/pods")           ? pods
                                                                     : "";
  return path.contains('?')
             ? fmt::format(R"({{"metadata":{{"resourceVersion":"1"}},"items":[{}]}})", object)
             : std::string(object.empty() ? "{}" : object);
}

}  // namespace

void FaultyApiServer::serve(const std::stop_token& stop) {
  for (int fault = kNoFault; !stop.stop_requested();) {
    if (const int wanted = fault_; std::exchange(fault, wanted) != wanted) {
      for (const UniqueFd& watch : std::exchange(kept_open_, {})) {
        send_text(watch, fault == kCutsStreams ? kHalfAnEvent : "");
      }
    }
    if (pollfd wait{.fd = listener_.get(), .events = POLLIN}; poll(&wait, 1, 10) == 1) {
      answer(UniqueFd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)), fault);
    }
  }
}

void FaultyApiServer::answer(UniqueFd client, int fault) {
  const std::string request = receive_text(client, "\r\n\r\n");
  if (words(request).size() < 2) {
    return;
  }
  const std::string_view path = words(request)[1];
  const bool is_watch = path.contains("watch=true");
  ++requests_;
  patches_ += request.starts_with("PATCH") ? 1 : 0;
  if (fault == kStalls || (fault == kNoFault && is_watch)) {
    send_text(client, fault == kStalls ? "" : http_head(200));
    kept_open_.push_back(std::move(client));
  } else if (fault == kNoFault) {
    const std::scoped_lock lock(mutex_);
    send_text(client, http_head(200) + body_for(path, pods_));
  } else if (fault == kCutsStreams) {
    send_text(client, http_head(200).append(kHalfAnEvent));
  } else {
    send_text(client, http_head(fault) + R"({"kind":"Status","message":"as planned"})");
  }
}

}  // namespace cpuwarden::test
