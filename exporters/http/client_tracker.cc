#include "exporters/http/client_tracker.h"

#include <sys/socket.h>

#include <algorithm>

namespace cpuwarden {

// The server sees the end of the stream, and closes the connection in its next round.
void ClientTracker::cut(int socket, Client& client) {
  const linger drop_unsent{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &drop_unsent, sizeof(drop_unsent));
  shutdown(socket, SHUT_RDWR);
  client.is_cut = true;
}

void ClientTracker::arrive(int socket) {
  clients_[socket] = {.last_turn = ++turns_};
  const auto is_served = [](const auto& entry) { return !entry.second.is_cut; };
  if (std::cmp_greater(std::ranges::count_if(clients_, is_served), kMostClients)) {
    auto& [idlest, client] = *std::ranges::min_element(clients_, {}, [](const auto& entry) {
      return std::pair(entry.second.is_cut, entry.second.last_turn);
    });
    cut(idlest, client);
  }
}

ClientTracker::Answer ClientTracker::shareable(std::string_view path, Instant now) const {
  for (const Offer& offer : offers_) {
    if (Answer answer = offer.answer.lock();
        answer && offer.path == path && now - offer.made < kShareFor) {
      return answer;
    }
  }
  return nullptr;
}

bool ClientTracker::holds_too_much() const {
  std::size_t bytes = 0;
  for (const Offer& offer : offers_) {
    bytes += offer.bytes;
  }
  return offers_.size() > kMostAnswers && bytes > kMostAnswerBytes;
}

ClientTracker::Answer ClientTracker::offer(std::string path, Response response, Instant now) {
  auto answer = std::make_shared<const Response>(std::move(response));
  std::erase_if(offers_, [](const Offer& offer) { return offer.answer.expired(); });
  offers_.push_back({std::move(path), now, answer, answer->body.size()});
  for (; holds_too_much(); offers_.pop_front()) {
    const Answer oldest = offers_.front().answer.lock();
    for (auto& [socket, client] : clients_) {
      if (client.answer == oldest) {
        cut(socket, client);
      }
    }
  }
  return answer;
}

void ClientTracker::deliver(int socket, Answer answer) {
  Client& client = clients_[socket];
  client.last_turn = ++turns_;
  client.answer = std::move(answer);
  const auto has_large_buffer = [](const auto& entry) { return entry.second.has_large_buffer; };
  const bool is_large =
      client.answer && std::cmp_greater(client.answer->body.size(), 2 * kLargeSendBufferBytes) &&
      std::cmp_less(std::ranges::count_if(clients_, has_large_buffer), kMostLargeBuffers);
  if (std::exchange(client.has_large_buffer, is_large) != is_large) {
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, is_large ? &kLargeSendBufferBytes : &kSendBufferBytes,
               sizeof(int));
  }
}

}  // namespace cpuwarden
