#include "tests/support/sized_loads.h"

#include <random>
#include <thread>

#include "agent/base/quantity.h"
#include "tests/support/must.h"
#include "tests/support/wait_mix.h"

namespace cpuwarden::test {
namespace {

using Draw = std::function<double(std::mt19937&)>;  // in milliseconds

Duration draw_time(const Draw& draw, std::mt19937& random) {
  return std::chrono::round<Duration>(draw(random) * 1ms);
}

Draw between(double least, double most) { return std::uniform_real_distribution(least, most); }
Draw on_average(double mean) { return std::exponential_distribution(1 / mean); }

[[noreturn]] void serve(unsigned seed, const Draw& gap, const Draw& work) {
  std::mt19937 random(seed);
  for (Instant due = std::chrono::steady_clock::now();; due += draw_time(gap, random)) {
    std::this_thread::sleep_until(due);
    work_for(draw_time(work, random));
  }
}

}  // namespace

Loads seeded_loads(unsigned seed) {
  return {{"steady", [=] { serve(seed, between(10, 10), between(0.5, 3.5)); }},
          {"bursty", [=] { serve(seed, on_average(70), between(2, 25)); }},
          {"periodic", [=] { serve(seed, between(230, 230), between(20, 45)); }},
          {"threads",
           [=] {
             in_threads(4,
                        [=](unsigned i) { serve(seed + i + 1, on_average(150), between(2, 20)); });
           }},
          {"closed", [=] {
             for (std::mt19937 random(seed);;) {
               work_for(draw_time(between(2, 25), random));
               std::this_thread::sleep_for(draw_time(between(10, 90), random));
             }
           }}};
}

std::map<std::string, LoadRun> run_loads(const LiveNode& node, const Loads& loads,
                                         const std::map<std::string, int>& limits, Duration time) {
  static int count = 0;
  std::map<std::string, LoadRun> runs;
  std::map<std::string, std::string> folders;
  std::map<std::string, CpuQuota> quotas;
  std::map<std::string, Worker> workers;
  for (const auto& [name, load] : loads) {
    runs[name].pod = fmt::format("{}{}", name, ++count);
    folders[name] = node.add_container(runs[name].pod);
    if (limits.contains(name)) {
      quotas.try_emplace(name, node, folders[name], limits.at(name) / 10);
    }
  }
  std::this_thread::sleep_for(200ms);  // for the agent to give each container a slot
  for (const auto& [name, load] : loads) {
    workers.try_emplace(name, folders[name], 0, name.c_str(), [&] {
      if (quotas.contains(name)) {
        quotas.at(name).enter(folders[name]);
      }
      use_both_cpus();
      load();
    });
  }
  std::map<std::string, Duration> before;
  for (Duration left = time; left > 0s; left -= 15s) {
    std::this_thread::sleep_for(std::min<Duration>(left, 15s));
    for (const auto& [name, worker] : workers) {
      const Duration used = worker.run_time() - before[name];
      before[name] += used;
      runs[name].busiest_15s = std::max(runs[name].busiest_15s, to_seconds(used) / 15);
    }
  }
  for (const auto& [name, quota] : quotas) {
    runs[name].throttled_share = quota.throttled_share(folders[name]);
  }
  workers.clear();
  std::this_thread::sleep_for(1500ms);  // the agent reads a period a second after its end
  return runs;
}

Document ask_sizing(const Agent& agent, const std::string& pod, const std::string& parameters) {
  std::string body;
  const auto has_container = [&] {
    body =
        agent.get(fmt::format("/api/v1/sizing?namespace=default&pod={}&{}", pod, parameters)).body;
    return body.contains(R"("container":"app")");
  };
  if (!eventually(has_container, 30s)) {
    throw std::runtime_error("no sizing: " + body);
  }
  return must(Document::parse(must(Document::parse(body))["containers"].items().at(0).dump()));
}

int needed_millis(const Agent& agent, const std::string& pod, int throttled_percent) {
  const Document sizing = ask_sizing(agent, pod, fmt::format("throttled={}", throttled_percent));
  return static_cast<int>(must(Quantity::parse(sizing["needed_limit"].text())).millis());
}

double forecast_share(const Agent& agent, const std::string& pod, int limit_millis) {
  const Document sizing = ask_sizing(agent, pod, fmt::format("limit={}m", limit_millis));
  return std::stod(sizing["forecast"]["throttled_share"].text());
}

}  // namespace cpuwarden::test
