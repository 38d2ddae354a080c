// How commands read a running agent. Every error says what to do next.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/io/json.h"
#include "agent/kube/transport.h"
#include "agent/report/route_error.h"
#include "agent/report/view.h"

namespace cpuwarden {

// Unset if the body is not an agent's refusal.
std::optional<RouteError> refusal_in(std::string_view body);

struct PodOnMachine {
  MachineView machine;
  PodView pod;
  std::string measurements;  // of the pod, as the agent's JSON
};

// With a scheme and with no trailing slash. HOST:PORT means plain HTTP.
Result<std::string> parse_agent_url(std::string_view text);

class AgentApi {
 public:
  static constexpr Duration kMaxWait = 5s;
  static constexpr Duration kMaxSearch = 1min;  // of a large history

  struct Reply {
    int status = 0;
    std::string body;
  };
  using Fetch = std::function<Result<Reply>(const std::string& path)>;

  explicit AgentApi(const std::string& url);
  // For an agent that is reached some other way. Errors call it by `name`.
  AgentApi(std::string name, Fetch fetch) : url_(std::move(name)), fetch_(std::move(fetch)) {}
  AgentApi(const AgentApi&) = delete;
  AgentApi& operator=(const AgentApi&) = delete;
  ~AgentApi() = default;

  // Called many times a second while an answer is awaited. False gives the request up.
  void while_waiting(std::function<bool()> go_on) { go_on_ = std::move(go_on); }

  Result<MachineView> machine();
  Result<std::vector<PodName>> pod_names();
  Result<PodOnMachine> pod(const PodName& name);
  // Any route. `list` names an array that an agent's answer has, and another server's would lack.
  // An error's code is kNotFound if the agent knows no such pod.
  Result<Document> get(const std::string& path, std::string_view list);

 private:
  struct Answers {
    Document findings;
    Document cpus;
    Document activity;
  };

  Result<Answers> get_with_machine(const std::string& path);
  Result<Document> get_findings();
  Result<Reply> fetch_directly(const std::string& path);
  void measure_throttling(PodView& pod);

  std::string url_;
  std::unique_ptr<Transport> transport_;
  Fetch fetch_;
  std::function<bool()> go_on_ = [] { return true; };
};

// "namespace=NS&pod=NAME".
std::string pod_query(const PodName& pod);

}  // namespace cpuwarden
