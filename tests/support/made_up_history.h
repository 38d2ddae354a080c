// Made-up minutes of a busy node, fed to a real HistoryStore.
#pragma once

#include <memory>
#include <random>
#include <vector>

#include "agent/history/history_store.h"
#include "agent/node/derive/sizing/forecast.h"

namespace cpuwarden::test {

// Every pod waits for six others. Each pinned pod is stalled ten times a second, by a process with
// a new pid, and each stall has parts and a stack.
class MadeUpNode {
 public:
  MadeUpNode(int pods, int pinned);

  // Of the minute that ends at `end`.
  LostTimeReadings minute(Now end);
  // Returns when the store has written and coarsened all of it.
  static void feed(HistoryStore& store, const LostTimeReadings& readings, Now end);

  [[nodiscard]] const PodName& pod(int index) const { return parties_.at(index)->pod; }

 private:
  Duration drawn(Duration typical);
  Stall stall_of(int index, WallTime minute, Duration typical);
  StallReading stalls_of(int index, WallTime end);
  ContainerWaits waits_of(int index);
  ContainerDemand demand_of(int index, WallTime end);

  std::mt19937 random_{7};  // NOLINT(*-random-generator-seed, cert-*): runs must be alike
  std::vector<std::shared_ptr<const WaitParty>> parties_;
  std::vector<std::string> uids_;
  std::vector<std::int64_t> periods_;  // of demand, from which each minute takes a stretch
  std::map<int, QuotaReplay> replays_;
  int pinned_;
};

}  // namespace cpuwarden::test
