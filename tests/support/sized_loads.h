// Seeded loads that run alike each time, so that a forecast can be tried out.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tests/support/agent.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {

using Loads = std::map<std::string, std::function<void()>>;

// "steady", "bursty", "periodic" and "threads" get their work by the clock, however late they are.
// "closed" sleeps after each piece of work.
Loads seeded_loads(unsigned seed);

struct LoadRun {
  std::string pod;
  double throttled_share = 0;  // by cpu.stat
  double busiest_15s = 0;      // in CPUs, by the process's own clock
};

// Runs the loads side by side, each in a new pod and under its limit in millicores if it has one.
std::map<std::string, LoadRun> run_loads(const LiveNode& node, const Loads& loads,
                                         const std::map<std::string, int>& limits, Duration time);

// Of the pod's one container, once the agent has its name.
Document ask_sizing(const Agent& agent, const std::string& pod, const std::string& parameters = "");
int needed_millis(const Agent& agent, const std::string& pod, int throttled_percent);
double forecast_share(const Agent& agent, const std::string& pod, int limit_millis);

}  // namespace cpuwarden::test
