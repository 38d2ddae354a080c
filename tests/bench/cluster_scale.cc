// The cluster audit's time and memory at two sizes. See docs/performance.md.
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "agent/cluster/checks/checks.h"
#include "agent/findings/finding_tracker.h"
#include "tests/bench/figures.h"
#include "tests/bench/large_cluster.h"
#include "tests/bench/scraped.h"
#include "tests/support/loopback.h"

namespace cpuwarden::test {
namespace {

constexpr int kAudits = 5;
constexpr int kScrapes = 4;

// How long the same client takes to fetch these bytes from a server that has them ready.
double file_server_milliseconds(const std::string& body) {
  const UniqueFd listener = listen_on_loopback();
  const std::string answer =
      fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body);
  const std::jthread server([&] {
    pollfd waiting{.fd = listener.get(), .events = POLLIN};
    for (int served = 0; served < kScrapes && poll(&waiting, 1, 10'000) == 1; ++served) {
      const UniqueFd client(accept(listener.get(), nullptr, nullptr));
      receive_text(client, "\r\n\r\n");
      std::ignore = write_all(client, "the client", answer);
    }
  });
  Samples fetches;
  for (int i = 0; i < kScrapes; ++i) {
    fetches.add(
        milliseconds_for([&] { http_get(fmt::format("127.0.0.1:{}/", port_of(listener))); }));
  }
  return fetches.median();
}

// The real program, from its first list through a minute of audits and scrapes.
void measure_process(std::string_view state, const LargeCluster& cluster) {
  const LargeClusterApi api(cluster);
  const Scratch folder;
  folder.write("kubeconfig", api.kubeconfig());
  std::optional<Agent> agent;
  const double starting = milliseconds_for([&] {
    agent.emplace(Arguments{"--kubeconfig", folder.path("kubeconfig"), "--grace", "0"}, Arguments{},
                  "cluster");
  });
  Scraped scraped(agent.value());
  scrape_in_turn({&scraped}, kScrapes);
  print_row(state, fmt::format("ready in {:.1f} s; {} findings, {} series", starting / 1000,
                               agent.value().report()["findings"].items().size(), scraped.series));
  print_row("scrape", scraped.scrape_ms.describe("ms", 0));
  print_verdict(
      "scrape, of a file server's", "x",
      {scraped.scrape_ms.median() / file_server_milliseconds(http_get(scraped.url).body), 40, 10});
  print_verdict("peak memory", " MB", {status_megabytes(scraped.pid, "VmHWM:"), 150, 100});
}

void measure(int pods) {
  LargeCluster cluster(pods);
  fmt::print("The cluster audit; {} pods, {} quotas, {} Workloads\n", pods, cluster.quotas(),
             cluster.workloads());
  ClusterSnapshot snapshot = cluster.snapshot();
  FindingTracker tracker;
  Samples audits;
  for (int round = 0; round < kAudits; ++round) {
    audits.add(milliseconds_for([&] {
      derive(snapshot);
      tracker.update(run_checks(snapshot), snapshot.now);
    }));
  }
  print_row("audit, every quota wrong", audits.describe("ms", 0));
  print_verdict("median audit", " ms", {audits.median(), 1000});
  measure_process("every quota wrong", cluster);
  cluster.mend(snapshot.lines);
  measure_process("one quota in 100 wrong", cluster);
}

}  // namespace
}  // namespace cpuwarden::test

int main() try {
  for (const int pods : {15'000, 150'000}) {
    cpuwarden::test::measure(pods);
  }
  return cpuwarden::test::has_missed_a_must() ? 1 : 0;
} catch (const std::exception& error) {
  std::ignore = std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
