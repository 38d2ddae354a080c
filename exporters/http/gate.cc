#include "exporters/http/gate.h"

#include <crypt.h>
#include <gnutls/crypto.h>
#include <strings.h>

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/log.h"
#include "agent/kube/blocking_api.h"
#include "agent/kube/tls.h"

namespace cpuwarden {
namespace {

constexpr Duration kLongestReview = 3s;

std::string sha256(std::string_view text) {
  std::string digest(32, 0);
  gnutls_hash_fast(GNUTLS_DIG_SHA256, text.data(), text.size(), digest.data());
  return digest;
}

// What follows the scheme in an Authorization header. Empty if the header has another scheme.
std::string credentials_in(const std::string& header, const char* scheme) {
  const auto parts = words(header);
  return parts.size() == 2 && strcasecmp(std::string(parts[0]).c_str(), scheme) == 0
             ? std::string(parts[1])
             : "";
}

bool matches_hash(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* hashed = crypt_r(password.c_str(), hash.c_str(), scratch.get());
  return hashed != nullptr && !password.contains('\0') && sha256(hashed) == sha256(hash);
}

Response response_to(const Result<Access>& access, std::string_view url, const char* challenge) {
  if (!access) {
    return refuse(RouteError::kUnreviewed,
                  "the API server can't review the token now; the agent's log says why");
  }
  if (*access == Access::kForbidden) {
    return refuse(RouteError::kForbidden,
                  fmt::format("the token's user may not get the non-resource URL {}", url));
  }
  Response response;
  if (*access == Access::kUnauthenticated) {
    response = refuse(RouteError::kNoLogin, "the credentials are missing or not valid");
    response.challenge = challenge;
  }
  return response;
}

}  // namespace

Gate::Decision Gate::decide(const Caller& caller, std::string_view path, const WebConfig& config,
                            Instant now) {
  if (path == "/healthz" || path == "/readyz") {
    return {};
  }
  if (const auto rate = config.rate_limit; rate && !requests_.has_token(*rate, now)) {
    return {refuse(RouteError::kTooMany, "the web config's rate_limit is reached")};
  }
  if (config.rate_limit) {
    requests_.take(*config.rate_limit, now);
  }
  if (config.tls && !caller.is_encrypted && !caller.is_local) {
    return {refuse(RouteError::kForbidden, "this port serves TLS; use https://")};
  }
  if (const std::string basic = credentials_in(caller.authorization, "Basic");
      !basic.empty() && !config.users.empty()) {
    const std::string login = decode_base64(basic).value_or("");
    const std::size_t colon = std::min(login.find(':'), login.size());
    // An unknown user costs a hash too, so that the time tells nothing.
    const std::string* own = find_in(config.users, login.substr(0, colon));
    const std::string hash = own != nullptr ? *own : config.users.begin()->second;
    const auto check = [=, is_known = own != nullptr && colon < login.size()]() -> Result<Access> {
      return matches_hash(login.substr(std::min(colon + 1, login.size())), hash) && is_known
                 ? Access::kAllowed
                 : Access::kUnauthenticated;
    };
    return log_in({sha256(fmt::format("basic {} {} {}", own != nullptr, hash, login)), check},
                  caller.address, "", "Basic", now);
  }
  // As in the other exporters, a certificate does not stand in for a password.
  if (caller.is_local || (caller.has_verified_certificate && config.users.empty())) {
    return {};
  }
  const bool is_for_agents = !caller.agent_token.empty();
  const std::string token =
      is_for_agents ? caller.agent_token : credentials_in(caller.authorization, "Bearer");
  if (auth_ != WebAuth::kKubernetes || token.empty()) {
    return decide_for_stranger(path, config);
  }
  const std::string_view url = path == "/metrics" ? "/metrics" : kReaderUrl;
  return log_in(token_credential(token, is_for_agents ? kAgentAudience : "", url), caller.address,
                url, "Bearer", now);
}

Gate::Decision Gate::decide_for_stranger(std::string_view path, const WebConfig& config) const {
  if (!config.users.empty() || auth_ == WebAuth::kKubernetes) {
    return {response_to(Access::kUnauthenticated, "", config.users.empty() ? "Bearer" : "Basic")};
  }
  if (auth_ == WebAuth::kNone || path == "/metrics") {
    return {};
  }
  return {refuse(RouteError::kForbidden,
                 "other hosts get only /metrics and the probes; ask from 127.0.0.1, or see "
                 "--web.auth and --web.config.file")};
}

Gate::Credential Gate::token_credential(const std::string& token, std::string_view audience,
                                        std::string_view url) {
  return {sha256(fmt::format("token {} {} {}", audience, url, token)), [=, this] {
            BlockingApi api(reviewer_.value(), std::chrono::steady_clock::now() + kLongestReview);
            return review_token(api, token, audience, url);
          }};
}

Gate::Decision Gate::log_in(Credential credential, const std::string& address, std::string_view url,
                            const char* challenge, Instant now) {
  const LoginCache::Known known = logins_.look_up(credential.key, now);
  if (known.should_renew) {
    renewals_.post([this, credential] { std::ignore = check_and_record(credential); });
  }
  if (known.access) {
    return known.access == Access::kAllowed ? Decision{}
                                            : Decision{response_to(*known.access, url, challenge)};
  }
  if (!known.was_granted && !logins_.charge(address, now)) {
    return {refuse(RouteError::kTooMany, "too many logins have failed; try again in 5 seconds")};
  }
  return {.check = [=, this, credential = std::move(credential)] {
    // A request that waited before this one may have had the same credential.
    const auto meanwhile = logins_.look_up(credential.key, std::chrono::steady_clock::now()).access;
    const Result<Access> access = meanwhile ? *meanwhile : check_and_record(credential);
    if (!known.was_granted && (meanwhile || access == Access::kAllowed)) {
      logins_.refund(address);
    }
    return response_to(access, url, challenge);
  }};
}

Result<Access> Gate::check_and_record(const Credential& credential) {
  Result<Access> checked = credential.check();
  if (!has_logged_failure_.exchange(!checked) && !checked) {
    log::warn("cannot review tokens; only callers that were allowed before are served",
              {{"cause", checked.error().message}});
  }
  return logins_.record(credential.key, std::move(checked), std::chrono::steady_clock::now());
}

}  // namespace cpuwarden
