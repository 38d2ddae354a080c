// What a process costs while it is scraped, by the kernel's accounts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/figures.h"
#include "tests/support/agent.h"
#include "tests/support/footprint.h"

namespace cpuwarden::test {

inline constexpr Duration kScrapeInterval = 15s;

inline constexpr int kScrapes = 8;

// Over the descriptors whose fdinfo has `marker`.
std::uint64_t sum_over_fds(pid_t pid, std::string_view marker, std::string_view field);

// The peer, on a loopback port and ready.
class NodeExporter : public Process {
 public:
  NodeExporter() : NodeExporter("127.0.0.1:" + std::to_string(free_port())) {}
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  explicit NodeExporter(const std::string& address);

  std::string address_;
};

struct Scraped {
  Scraped(const auto& server) : pid(server.pid()), url(server.address() + "/metrics") {}

  [[nodiscard]] double map_megabytes() const;

  pid_t pid;
  std::string url;
  Samples cpu_ms;  // of every thread, from one scrape to the next
  Samples rss_mb;
  Samples scrape_ms;
  std::size_t series = 0;
};

// They take turns, each once in an interval. A first round warms them up and is not counted.
void scrape_in_turn(const std::vector<Scraped*>& servers, int rounds,
                    Duration interval = kScrapeInterval);
void print_costs(std::string_view name, const Scraped& server);

}  // namespace cpuwarden::test
