// Forecasts throttling, sets the limit, runs the load again and asks the kernel. See
// docs/performance.md.
#include <unistd.h>

#include <cmath>
#include <thread>

#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/sized_loads.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

constexpr Duration kRun = 30s;

struct Errors {
  Samples from_unlimited;
  Samples from_throttled;
  Samples from_averages;
};

// A mean leaves no room for bursts, so recommenders add a margin. This is the VPA's.
int limit_from_averages(const LoadRun& run) {
  return 10 * static_cast<int>(std::ceil(115 * run.busiest_15s));
}

void try_out(const LiveNode& node, const Agent& agent, const Loads& loads, Errors& open_loops) {
  const auto unlimited = run_loads(node, loads, {}, kRun);
  std::map<std::string, int> tight;
  std::map<std::string, int> by_averages;
  for (const auto& [name, run] : unlimited) {
    tight[name] = needed_millis(agent, run.pod, 25);
    by_averages[name] = limit_from_averages(run);
  }
  const auto throttled = run_loads(node, loads, tight, kRun);
  std::map<std::string, int> advised;
  for (const auto& [name, run] : throttled) {
    advised[name] = needed_millis(agent, run.pod, 5);
  }
  const auto eased = run_loads(node, loads, advised, kRun);
  const auto averaged = run_loads(node, loads, by_averages, kRun);
  for (const auto& [name, load] : loads) {
    Errors closed_loop;
    Errors& errors = name == "closed" || name == "redis" ? closed_loop : open_loops;
    const auto compare = [&](std::string_view from, int limit, double forecast, const LoadRun& run,
                             Samples& samples) {
      print_row(fmt::format("{} at {}m, {}", name, limit, from),
                fmt::format("forecast {:.1f}%, throttled {:.1f}%", 100 * forecast,
                            100 * run.throttled_share));
      samples.add(100 * std::abs(forecast - run.throttled_share));
    };
    for (const auto& [limit, run] :
         {std::pair{tight[name], throttled.at(name)}, {advised[name], eased.at(name)}}) {
      compare("from no limit", limit, forecast_share(agent, unlimited.at(name).pod, limit), run,
              errors.from_unlimited);
    }
    compare(fmt::format("from {}m", tight[name]), advised[name],
            forecast_share(agent, throttled.at(name).pod, advised[name]), eased.at(name),
            errors.from_throttled);
    compare("from averages", by_averages[name], 0, averaged.at(name), errors.from_averages);
  }
}

// Debian's redis-tools has the server under another name. The client is on the host, and sends a
// burst of seeded length after each seeded pause. It may hang when the server ends, hence the
// timeout.
void try_out_redis(const LiveNode& node, const Agent& agent, Errors& errors) {
  const std::string server = node.path("redis-server");
  output_of({"sh", "-c", R"sh(ln -s "$(command -v redis-check-rdb)" "$0")sh", server});
  const std::string port = std::to_string(free_port());
  const std::string bursts = R"sh(while :; do
    until redis-cli -p "$0" ping; do sleep 0.01; done
    RANDOM=1
    while timeout 3 redis-benchmark -p "$0" -t get -c 8 -n $((500 + RANDOM % 5000)); do
      sleep 0.$((RANDOM % 4))
    done
  done >/dev/null 2>&1)sh";
  const Process client({"bash", "-c", bursts, port});
  const auto serve = [&] {
    std::ignore = freopen("/dev/null", "w", stdout);
    execl(server.c_str(), server.c_str(), "--bind", "127.0.0.1", "--port", port.c_str(), "--save",
          "", "--dir", node.root().c_str(), nullptr);
  };
  try_out(node, agent, {{"redis", serve}}, errors);
}

void measure() {
  const LiveNode node;
  const Agent agent(node.flags());
  fmt::print("The share of throttled periods, in runs of {}\n", format_duration(kRun));
  Errors errors;
  try_out(node, agent, seeded_loads(1), errors);
  try_out_redis(node, agent, errors);
  fmt::print("Errors of the open loops\n");
  print_row("from a run with no limit", errors.from_unlimited.describe("points"));
  print_row("from a throttled run", errors.from_throttled.describe("points"));
  print_row("from 15-second averages", errors.from_averages.describe("points"));
  print_verdict("the worst from a run with no limit", " points",
                {errors.from_unlimited.percentile(100), 5, 2});
  print_verdict("the worst from a throttled run", " points",
                {errors.from_throttled.percentile(100), 5, 2});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
