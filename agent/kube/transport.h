// HTTP to the API server, many requests at once on one thread.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/kube/api.h"

struct curl_slist;  // NOLINT(readability-identifier-naming): libcurl's name

namespace cpuwarden {

// One request. It advances in Transport::pump(), and is abandoned when destroyed.
class Transfer {
 public:
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Zero until the server has answered.
  [[nodiscard]] int status() const;
  [[nodiscard]] bool done() const { return done_; }
  // What has arrived. A reader of a stream erases what it has used.
  std::string& body() { return body_; }
  // Once done: what went wrong, with any HTTP status as its code.
  [[nodiscard]] std::optional<Error> failure() const;
  [[nodiscard]] Duration retry_after() const;

 private:
  friend class Transport;
  Transfer() = default;

  void* multi_ = nullptr;
  void* easy_ = nullptr;
  curl_slist* headers_ = nullptr;
  curl_slist* routes_ = nullptr;
  std::string body_;
  std::string error_text_;
  std::string broken_because_;
  bool done_ = false;
};

class Transport {
 public:
  explicit Transport(Connection connection);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  std::unique_ptr<Transfer> start(const Request& request);
  // Waits up to `limit` for traffic, and hands it to the transfers.
  void pump(Duration limit);
  // Ends a wait. The only call that another thread may make.
  void wake();

 private:
  Status set_route(Transfer& transfer, const Url& server, const std::string& path) const;
  Status set_headers(Transfer& transfer, const Url& server, const Request& request) const;
  Status prepare(Transfer& transfer, const Request& request) const;

  Connection connection_;
  void* multi_;
};

}  // namespace cpuwarden
