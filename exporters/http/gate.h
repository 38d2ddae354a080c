// Decides who may read which route.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "agent/io/task_thread.h"
#include "exporters/http/login_cache.h"
#include "exporters/http/routes.h"
#include "exporters/http/web_config.h"

namespace cpuwarden {

struct Caller {
  std::string address;
  bool is_local = false;  // on 127.0.0.1 or ::1
  bool is_encrypted = false;
  bool has_verified_certificate = false;
  std::string authorization;
  std::string agent_token;
};

class Gate {
 public:
  // With neither member set, the caller may pass.
  struct Decision {
    std::optional<Response> refusal;
    // Checks a new credential, which is slow. Its status is 200 if the caller may pass.
    std::function<Response()> check;
  };

  explicit Gate(const WebOptions& options) : auth_(options.auth), reviewer_(options.reviewer) {}

  // Waits for nothing. From one thread only.
  Decision decide(const Caller& caller, std::string_view path, const WebConfig& config,
                  Instant now);

 private:
  struct Credential {
    std::string key;
    std::function<Result<Access>()> check;
  };

  Credential token_credential(const std::string& token, std::string_view audience,
                              std::string_view url);
  [[nodiscard]] Decision decide_for_stranger(std::string_view path, const WebConfig& config) const;
  Decision log_in(Credential credential, const std::string& address, std::string_view url,
                  const char* challenge, Instant now);
  Result<Access> check_and_record(const Credential& credential);

  WebAuth auth_;
  std::optional<Connection> reviewer_;
  LoginCache logins_;
  TokenBucket requests_;
  std::atomic<bool> has_logged_failure_ = false;
  // A thread of their own, so that renewals never queue behind a stranger's guesses.
  TaskThread renewals_{16};
};

}  // namespace cpuwarden
