#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "agent/fleet/access/login.h"
#include "agent/kube/transport.h"

namespace cpuwarden {

inline constexpr int kUnauthorized = 401;
inline constexpr int kHttpForbidden = 403;

struct ApiReply {
  int status = 0;
  std::string body;

  // The API server's own words if this is a Status object. Empty if a proxied pod has answered.
  [[nodiscard]] std::string status_message() const;
};

// One thread's connection to the API server.
class ApiClient : public Api {
 public:
  ApiClient(Login& login, Duration timeout) : login_(login), timeout_(timeout) {}

  // Called many times a second while an answer is awaited. False gives the request up.
  void while_waiting(std::function<bool()> go_on) { go_on_ = std::move(go_on); }

  // Fails with ETIMEDOUT unless the whole answer has come within the timeout.
  Result<ApiReply> get(const Request& request) { return send(request, Limit::kWhole); }
  Result<std::string> reader_token(const std::string& ns, const std::string& account) {
    return login_.reader_tokens().get(*this, ns, account);
  }
  // A long list may take any time, while its bytes keep coming.
  Result<Document> call(const Request& request) override;

 private:
  enum class Limit : std::uint8_t { kWhole, kSilence };

  Result<ApiReply> send(const Request& request, Limit limit);
  Status await(Transfer& transfer, Limit limit, Instant& deadline);

  Login& login_;
  Duration timeout_;
  std::function<bool()> go_on_ = [] { return true; };
  std::unique_ptr<Transport> transport_;
  int generation_ = 0;  // of the transport's credentials
};

}  // namespace cpuwarden
