#include "agent/fleet/access/reader_tokens.h"

#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/kube/paths.h"
#include "agent/kube/token_review.h"

namespace cpuwarden {
namespace {

constexpr auto kTokenLifetime = 600s;  // the least that the API server grants

Result<std::string> request_token(Api& api, const std::string& path) {
  const auto answer = api.call(
      {.method = "POST",
       .path = path,
       .content_type = "application/json",
       .body = fmt::format(R"({{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest",)"
                           R"("spec":{{"audiences":["{}"],"expirationSeconds":{}}}}})",
                           kAgentAudience, kTokenLifetime.count())});
  if (!answer) {
    return propagate(answer);
  }
  std::string token = (*answer)["status"]["token"].text();
  return words(token) == std::vector<std::string_view>{token}
             ? Result<std::string>(std::move(token))
             : fail("the API server gave no token");
}

}  // namespace

Result<std::string> ReaderTokens::get(Api& api, const std::string& ns, const std::string& account) {
  const std::string path = fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token",
                                       url_encode(ns), url_encode(account));
  const std::scoped_lock lock(mutex_);
  Issued& issued = by_path_[path];
  // The wall clock goes on while a laptop sleeps.
  if (read_clocks().wall >= issued.renew_at) {
    issued.token = request_token(api, path);
    issued.renew_at = read_clocks().wall + (issued.token ? kTokenLifetime / 2 : 10s);
  }
  return issued.token;
}

}  // namespace cpuwarden
