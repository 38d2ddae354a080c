#include "tests/bench/scraped.h"

#include <algorithm>
#include <map>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/live_node.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

std::size_t count_series(std::string_view scrape) {
  return std::ranges::count_if(split(scrape, '\n'), [](std::string_view line) {
    return !line.empty() && !line.starts_with('#');
  });
}

}  // namespace

std::uint64_t sum_over_fds(pid_t pid, std::string_view marker, std::string_view field) {
  const std::string folder = fmt::format("/proc/{}/fdinfo/", pid);
  std::uint64_t total = 0;
  for (const FolderEntry& fd : must(list_folder(folder))) {
    const std::string info = read_file(folder + fd.name).value_or("");
    total += info.contains(marker) ? number_after(info, field).value_or(0) : 0;
  }
  return total;
}

// Upstream's collectors: Debian alone turns on the one for systemd.
NodeExporter::NodeExporter(const std::string& address)
    : Process(
          {"prometheus-node-exporter", "--no-collector.systemd", "--web.listen-address", address}),
      address_(address) {
  if (!eventually([&] { return !running() || http_get(address).status == 200; }) || !running()) {
    throw std::runtime_error("prometheus-node-exporter did not start: " + err());
  }
}

double Scraped::map_megabytes() const {
  return static_cast<double>(sum_over_fds(pid, "map_type:", "memlock:")) / 1e6;
}

void scrape_in_turn(const std::vector<Scraped*>& servers, int rounds, Duration interval) {
  std::map<pid_t, Duration> spent;
  Instant turn = std::chrono::steady_clock::now();
  for (int round = 0; round <= rounds; ++round) {
    for (Scraped* server : servers) {
      std::this_thread::sleep_until(turn);
      turn += interval / 5 / servers.size();
      Reply reply;
      const double took = milliseconds_for([&] { reply = http_get(server->url); });
      if (reply.status != 200) {
        throw std::runtime_error("cannot scrape " + server->url);
      }
      std::this_thread::sleep_for(20ms);  // for it to finish with the connection
      const Duration before = std::exchange(spent[server->pid], run_time_of(server->pid));
      if (round > 0) {
        server->cpu_ms.add(1000 * to_seconds(spent[server->pid] - before));
        server->rss_mb.add(status_megabytes(server->pid, "VmRSS:"));
        server->scrape_ms.add(took);
        server->series = count_series(reply.body);
      }
    }
    turn += interval * 4 / 5;
  }
}

void print_costs(std::string_view name, const Scraped& server) {
  const auto row = [&](std::string_view what, const std::string& text) {
    print_row(fmt::format("{}: {}", name, what), text);
  };
  row("CPU", server.cpu_ms.describe_mean("ms"));
  row("RSS", fmt::format("{}; {:.1f} anonymous; BPF maps {:.1f}", server.rss_mb.describe("MB"),
                         status_megabytes(server.pid, "RssAnon:"), server.map_megabytes()));
  row("scrape", fmt::format("{}; {} series", server.scrape_ms.describe("ms"), server.series));
}

}  // namespace cpuwarden::test
