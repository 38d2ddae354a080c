#include "agent/kube/token_review.h"

#include <algorithm>

#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

Result<Document> create_review(Api& api, std::string_view group, std::string_view kind,
                               std::string_view resource, const JsonObject& spec) {
  auto answer = api.call({.method = "POST",
                          .path = fmt::format("/apis/{}/v1/{}", group, resource),
                          .content_type = "application/json",
                          .body = JsonObject()
                                      .text("apiVersion", fmt::format("{}/v1", group))
                                      .text("kind", kind)
                                      .object("spec", spec)
                                      .str()});
  // The server's words may quote the request.
  if (!answer && answer.error().code >= 300) {
    return fail("the API server answered {} to a {}; the account must be allowed to create {}",
                answer.error().code, kind, resource);
  }
  return answer;
}

}  // namespace

Result<Access> review_token(Api& api, const std::string& token, std::string_view audience,
                            std::string_view url) {
  JsonObject spec = JsonObject().text("token", token);
  if (!audience.empty()) {
    spec.raw("audiences", json_array({json_string(audience)}));
  }
  const auto login =
      create_review(api, "authentication.k8s.io", "TokenReview", "tokenreviews", spec);
  if (!login) {
    return propagate(login);
  }
  const Json status = (*login)["status"];
  // An authenticator that knows no audiences answers with the API server's own.
  const std::vector<Json> audiences = status["audiences"].items();
  if (status["authenticated"].boolean() != true ||
      (!audience.empty() && std::ranges::count(audiences, audience, &Json::text) == 0)) {
    return Access::kUnauthenticated;
  }
  const Json user = status["user"];
  spec = JsonObject()
             .text("user", user["username"].text())
             .text_if_set("uid", user["uid"].text())
             .object("nonResourceAttributes", JsonObject().text("path", url).text("verb", "get"));
  for (const char* key : {"groups", "extra"}) {
    if (user[key]) {
      spec.raw(key, user[key].dump());
    }
  }
  const auto right = create_review(api, "authorization.k8s.io", "SubjectAccessReview",
                                   "subjectaccessreviews", spec);
  if (!right) {
    return propagate(right);
  }
  return (*right)["status"]["allowed"].boolean() == true ? Access::kAllowed : Access::kForbidden;
}

}  // namespace cpuwarden
