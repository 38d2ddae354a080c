#include "agent/kube/queries.h"

#include "agent/io/json_writer.h"

namespace cpuwarden {

Status list_all(Api& api, const Collection& collection, const std::function<Status(Json)>& visit) {
  std::string continuation;
  do {
    const auto page = api.call({.path = collection.page_path(continuation)});
    if (!page) {
      return propagate(page);
    }
    for (const Json item : (*page)["items"].items()) {
      if (Status status = visit(item); !status) {
        return status;
      }
    }
    continuation = (*page)["metadata"]["continue"].text();
  } while (!continuation.empty());
  return {};
}

std::string Right::str() const {
  return fmt::format("{} {}{}{}", verb, type.resource, type.group.empty() ? "" : "." + type.group,
                     subresource.empty() ? "" : "/" + subresource);
}

Result<bool> has_right(Api& api, const Right& right) {
  const JsonObject attributes = JsonObject()
                                    .text("verb", right.verb)
                                    .text("group", right.type.group)
                                    .text("resource", right.type.resource)
                                    .text_if_set("subresource", right.subresource)
                                    .text_if_set("name", right.name);
  const JsonObject review =
      JsonObject()
          .text("apiVersion", "authorization.k8s.io/v1")
          .text("kind", "SelfSubjectAccessReview")
          .object("spec", JsonObject().object("resourceAttributes", attributes));
  const auto answer = api.call({.method = "POST",
                                .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                .content_type = "application/json",
                                .body = review.str()});
  if (!answer) {
    return propagate(answer);
  }
  return (*answer)["status"]["allowed"].boolean().value_or(false);
}

}  // namespace cpuwarden
