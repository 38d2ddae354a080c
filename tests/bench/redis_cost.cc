// What the agent takes from a real server's throughput. See docs/performance.md.
#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 21;

void measure() {
  const LiveNode node;
  const int port = free_port();
  // Debian's redis-tools has the server under another name, and its own package would start one.
  output_of(
      {"sh", "-c", R"sh(ln -s "$(command -v redis-check-rdb)" "$0")sh", node.path("redis-server")});
  const Process server(in_container(node.add_container("redis"), 1) +
                       Arguments{node.path("redis-server"), "--bind", "127.0.0.1", "--port",
                                 std::to_string(port), "--save", "", "--dir", node.root()});
  await_listener(port);
  const Arguments client =
      in_container(node.add_container("client"), 0) +
      Arguments{"redis-benchmark", "-p",   std::to_string(port), "-t", "get", "-n",
                "300000",          "--csv"};
  std::array<Samples, 2> rates;  // without the agent, and with it
  Samples losses;
  for (int round = 0; round < kRounds; ++round) {
    std::array<double, 2> rate{};
    for (const int with : {round % 2, 1 - (round % 2)}) {
      const auto agent = with == 1 ? std::make_unique<Agent>(node.flags()) : nullptr;
      const std::string table = output_of(client);
      rate.at(with) = std::stod(std::string(split(split(trim(table), '\n').back(), '"').at(3)));
      rates.at(with).add(rate.at(with));
    }
    losses.add(100 * (1 - (rate[1] / rate[0])));
  }
  fmt::print("Redis's GETs a second under redis-benchmark; {} alternating rounds\n", kRounds);
  print_row("without the agent", rates[0].describe("a second", 0));
  print_row("with it", rates[1].describe("a second", 0));
  const double spread = (losses.percentile(75) - losses.percentile(25)) / 2;
  print_row("lost in a round",
            fmt::format("{}; quartiles {:.1f} apart", losses.describe("%", 1), 2 * spread));
  print_verdict("median loss, less the spread", "%", {losses.median() - spread, 1, 0.3});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
