// How `top` and `explain` read a running agent. Every error says what to do next.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/client/diagnosis/view.h"
#include "agent/io/json.h"
#include "agent/kube/transport.h"

namespace cpuwarden {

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

  explicit AgentApi(const std::string& url) : url_(url), transport_({.server = url}) {}

  // Called many times a second while an answer is awaited. False gives the request up.
  void while_waiting(std::function<bool()> go_on) { go_on_ = std::move(go_on); }

  Result<MachineView> machine();
  Result<std::vector<PodName>> pod_names();
  Result<PodOnMachine> pod(const PodName& name);

 private:
  struct Answers {
    Document findings;
    Document cpus;
    Document activity;
  };

  Result<Answers> get_with_machine(const std::string& path);
  Result<Document> get_findings();
  Result<Document> get(const std::string& path, std::string_view list);

  std::string url_;
  Transport transport_;
  std::function<bool()> go_on_ = [] { return true; };
};

}  // namespace cpuwarden
