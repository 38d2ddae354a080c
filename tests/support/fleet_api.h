#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/agent.h"
#include "tests/support/loopback.h"

namespace cpuwarden::test {

// Answers for an agent, on many threads at once. A status of zero never answers.
using AgentStandIn = std::function<Reply(const std::string& path)>;

AgentStandIn serving(const std::string& body, long status = 200);
AgentStandIn forwarding_to(const AgentClient& agent);
// As the API server refuses a request.
Reply api_failure(long status, const std::string& message);

struct ListedPod {
  std::string name;
  std::string node;
  std::string ns = "warden";
  std::string component = "agent";  // empty for a workload
  std::string args = "[]";
  std::string status = R"({"phase": "Running"})";
  std::string annotations = "{}";
};

// What the chart puts on its pods by default.
inline const std::string kGuarded =
    R"({"cpuwarden.dev/scheme": "https", "cpuwarden.dev/reader": "warden-plugin"})";

// An API server with only what `kubectl cpuwarden` uses: paged lists of nodes and pods, and the pod
// proxy. It is for faults and sizes that the lab can't produce. Change it only between commands.
class FleetApi {
 public:
  FleetApi();

  void add_node(const std::string& name, const std::string& status = "{}");
  void add_pod(const ListedPod& pod, AgentStandIn agent = {});
  // A node, and a running agent on it.
  void add_agent(const std::string& node, AgentStandIn agent);

  [[nodiscard]] int port() const { return port_of(listener_); }
  [[nodiscard]] std::string kubeconfig() const { return files_.path("kubeconfig"); }
  [[nodiscard]] Finished plugin(const Arguments& arguments, const std::string& input = "") const;
  [[nodiscard]] int most_at_a_time() const { return most_at_a_time_; }

  // Sees each request first, one at a time. A status of zero lets it through.
  std::function<Reply(const std::string& request)> gate = [](const std::string&) {
    return Reply{};
  };

 private:
  using Objects = std::vector<std::pair<std::string, std::string>>;  // a namespace, and JSON

  void accept_clients(const std::stop_token& stop);
  void serve_client(const UniqueFd& client, const std::stop_token& stop);
  Reply answer(const std::string& request);
  Reply proxy(const std::string& pod, const std::string& path);

  Scratch files_;
  Objects nodes_;
  Objects pods_;
  std::map<std::string, AgentStandIn> agents_;
  std::mutex mutex_;
  int at_a_time_ = 0;
  std::atomic<int> most_at_a_time_ = 0;
  UniqueFd listener_ = listen_on_loopback();
  std::jthread acceptor_;
};

}  // namespace cpuwarden::test
