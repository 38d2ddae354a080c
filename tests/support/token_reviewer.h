#pragma once

#include <atomic>
#include <string>

#include "agent/base/text.h"
#include "agent/io/json.h"
#include "tests/support/fleet_api.h"
#include "tests/support/must.h"

namespace cpuwarden::test {

// An API server that reviews tokens, and can be made to fail. It knows the token USER-secret of
// reader, scraper and tenant, and plugin-secret, which is the reader's for the agents' audience. As
// in Kubernetes, everyone may get /api/*.
class TokenReviewer {
 public:
  TokenReviewer() {
    api_.gate = [this](const std::string& request) {
      const bool is_login = request.contains("/tokenreviews ");
      if (!is_login && !request.contains("/subjectaccessreviews ")) {
        return api_failure(403, "only reviews are served");
      }
      logins += is_login ? 1 : 0;
      if (is_down) {
        return api_failure(500, "cannot handle " + request);
      }
      const Document review = must(Document::parse(request.substr(request.find("\r\n\r\n"))));
      return Reply{201, is_login ? log_in(review["spec"]) : authorize(review["spec"])};
    };
  }

  [[nodiscard]] Arguments flags() const {
    return {"--web.auth=kubernetes", "--kubeconfig", api_.kubeconfig()};
  }

  std::atomic<int> logins = 0;
  std::atomic<bool> is_down = false;

 private:
  static std::string log_in(Json spec) {
    const std::string token = spec["token"].text();
    const bool is_for_agents = spec["audiences"].dump() == R"(["cpuwarden"])";
    for (const std::string user : {"reader", "scraper", "tenant", "plugin"}) {
      // Like a static token, the tenant's is accepted for any audience, with none in the answer.
      if (token == user + "-secret" && (user == "tenant" || is_for_agents == (user == "plugin"))) {
        return fmt::format(
            R"({{"status": {{"authenticated": true, "audiences": [{}], "user": {{"username": "{}", "groups": ["{}s"]}}}}}})",
            user == "plugin" ? R"("cpuwarden")" : "", user, user == "plugin" ? "reader" : user);
      }
    }
    return R"({"status": {"user": {}}})";
  }

  static std::string authorize(Json spec) {
    const std::string path = spec["nonResourceAttributes"]["path"].text();
    const bool is_allowed = spec["groups"].dump() == R"(["readers"])" ||
                            path.starts_with("/api/") ||
                            (spec["user"].text() == "scraper" && path == "/metrics");
    return fmt::format(R"({{"status": {{"allowed": {}}}}})", is_allowed);
  }

  FleetApi api_;
};

}  // namespace cpuwarden::test
