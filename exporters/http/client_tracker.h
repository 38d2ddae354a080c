#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "exporters/http/routes.h"

namespace cpuwarden {

// Bounds the memory and sockets that HTTP clients can hold. Clients that ask at the same time share
// one answer. To make room, the client that has been idle longest is disconnected, so a probe
// always gets in. A client is identified by its socket, and one thread makes every call.
class ClientTracker {
 public:
  using Answer = std::shared_ptr<const Response>;

  static constexpr std::size_t kMostClients = 256;
  // Answers in delivery may pass one of these two limits, but not both.
  static constexpr std::size_t kMostAnswers = 4;
  static constexpr std::size_t kMostAnswerBytes = std::size_t{2} << 20U;
  static constexpr Duration kShareFor = 250ms;
  // By default the kernel would buffer megabytes for each stalled client, and charge them to the
  // agent's cgroup. But a small buffer slows a large answer, so a few clients get a larger one.
  static constexpr int kSendBufferBytes = 32768;
  static constexpr int kLargeSendBufferBytes = 262144;
  static constexpr std::size_t kMostLargeBuffers = 8;

  void arrive(int socket);
  void leave(int socket) { clients_.erase(socket); }

  // Null unless a fresh one is still being delivered.
  [[nodiscard]] Answer shareable(std::string_view path, Instant now) const;
  Answer offer(std::string path, Response response, Instant now);
  // Keeps the answer alive until finish() or leave().
  void deliver(int socket, Answer answer);
  void finish(int socket) { deliver(socket, nullptr); }

 private:
  struct Client {
    std::uint64_t last_turn = 0;
    Answer answer;
    bool is_cut = false;
    bool has_large_buffer = false;
  };

  struct Offer {
    std::string path;
    Instant made;
    std::weak_ptr<const Response> answer;
    std::size_t bytes = 0;
  };

  static void cut(int socket, Client& client);
  [[nodiscard]] bool holds_too_much() const;

  std::map<int, Client> clients_;
  std::deque<Offer> offers_;  // the oldest first
  std::uint64_t turns_ = 0;
};

}  // namespace cpuwarden
