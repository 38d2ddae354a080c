#include "tests/support/made_up_history.h"

#include <thread>

#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

constexpr int kStallsInAMinute = 600;

const Culprit& made_up_culprit(std::size_t index) {
  static const std::vector<Culprit> kCulprits = {
      {.name = "backup", .by = UsedBy::kHost, .origin = "backup.service"},
      {.name = "containerd", .by = UsedBy::kHost, .origin = "containerd.service"},
      {.name = "kworker/u96:2", .by = UsedBy::kKernel, .function = "wb_workfn"},
      {.cause = Cause::kIrq, .name = "mlx5_comp12@pci:0000:3b:00.0", .irq = 212},
      {.cause = Cause::kSoftirq, .name = "NET_RX"},
      {.cause = Cause::kTimer, .name = "local_timer"}};
  return kCulprits.at(index % kCulprits.size());
}

}  // namespace

MadeUpNode::MadeUpNode(int pods, int pinned) : pinned_(pinned) {
  for (int index = 0; index < pods; ++index) {
    const std::string workload = fmt::format("service-{:x}", random_() % 0x10000);
    const PodName name{fmt::format("team-{}", index % 12),
                       fmt::format("{}-{:09x}-{:05x}", workload, random_(), random_() % 0x100000)};
    parties_.push_back(std::make_shared<WaitParty>(WaitParty{.pod = name, .workload = workload}));
    uids_.push_back(uid_of(name.name));
  }
}

Duration MadeUpNode::drawn(Duration typical) {
  return std::chrono::round<Duration>(typical * std::lognormal_distribution(0.0, 0.5)(random_));
}

Stall MadeUpNode::stall_of(int index, WallTime minute, Duration typical) {
  const Culprit& culprit = made_up_culprit(random_() % 3);
  const int pid = static_cast<int>(random_() % 4'000'000);
  Stall stall{
      .time = minute + Duration(random_() % 59'000'000 * 1000),
      .cpu = index,
      .pod = pod(index),
      .container = "app",
      .culprit = culprit,
      .pid = pid,
      .thread = "worker",
      .tid = 70'000 + index,
      .parts = {{made_up_culprit(5), drawn(Duration(4000))}, {culprit, drawn(typical), pid}},
      .stack = {"copy_page_to_iter", "filemap_read", "vfs_read", "ksys_read", "do_syscall_64"}};
  stall.length = stall.parts.front().length + stall.parts.back().length;
  return stall;
}

StallReading MadeUpNode::stalls_of(int index, WallTime end) {
  StallReading reading{.cpu = index,
                       .pod_uid = uids_.at(index),
                       .pod = pod(index),
                       .span = 1min,
                       .dropped = kStallsInAMinute - OpenMinute::kStallsOfAPod,
                       .end = end};
  for (std::size_t culprit = 0; culprit < 6; ++culprit) {
    const Duration time = drawn(30ms);
    reading.culprits.push_back({made_up_culprit(culprit), {index}, time, 50 + (random_() % 100)});
    reading.causes.at(std::to_underlying(made_up_culprit(culprit).cause)).time += time;
  }
  // The history would drop the shorter ones, so they are only counted.
  while (reading.stalls.size() < OpenMinute::kStallsOfAPod) {
    reading.stalls.push_back(stall_of(index, end - 1min, Duration(400'000)));
    reading.stalls.back().pod_uid = reading.pod_uid;
  }
  return reading;
}

ContainerWaits MadeUpNode::waits_of(int index) {
  ContainerWaits waits{{.ran = drawn(10s)}, parties_.at(index)};
  for (const WaitCause cause :
       {WaitCause::kSelf, WaitCause::kHost, WaitCause::kKernel, WaitCause::kIdle}) {
    waits.causes.at(std::to_underlying(cause)) = drawn(20ms);
  }
  for (int culprit = 0; culprit < 6; ++culprit) {
    const Duration time = drawn(100ms);
    waits.add({WaitCause::kPod, parties_.at(random_() % parties_.size()), false, time});
    waits.causes.at(std::to_underlying(WaitCause::kPod)) += time;
  }
  return waits;
}

ContainerDemand MadeUpNode::demand_of(int index, WallTime end) {
  if (periods_.empty()) {
    std::generate_n(std::back_inserter(periods_), 100'000,
                    [&] { return drawn(Duration(170)).count(); });
  }
  const auto wanted = std::span(periods_).subspan(random_() % (periods_.size() - 600), 600);
  return {{.range = {end - 1min, end},
           .pod = pod(index),
           .container = "app",
           .workload = parties_.at(index)->workload,
           .spec = CpuSpec{"deployment", Quantity::from_millis(200), Quantity::from_millis(500)},
           .limit = Quantity::from_millis(500),
           .observed = 1min,
           .ran = drawn(10s),
           .throttled = drawn(100ms),
           .waited_for_others = drawn(600ms),
           .periods = 600,
           .throttled_periods = random_() % 20},
          replays_[index].add(wanted)};
}

LostTimeReadings MadeUpNode::minute(Now end) {
  LostTimeReadings readings;
  auto waits = std::make_shared<WaitReading>(WaitReading{end.monotonic, 1min});
  for (int index = 0; index < std::ssize(parties_); ++index) {
    waits->containers.push_back(waits_of(index));
    readings.demands.push_back(demand_of(index, end.wall));
    if (index < pinned_) {
      readings.stalls.push_back(stalls_of(index, end.wall));
    } else {
      readings.long_waits.push_back(stall_of(index, end.wall - 1min, 30ms));
    }
  }
  readings.waits = {waits};
  return readings;
}

void MadeUpNode::feed(HistoryStore& store, const LostTimeReadings& readings, Now end) {
  store.add(readings, {end.monotonic + 3s, end.wall + 3s});
  while (!store.is_idle()) {
    std::this_thread::yield();
  }
}

}  // namespace cpuwarden::test
