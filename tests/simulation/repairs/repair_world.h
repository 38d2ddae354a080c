// What is really so on a node whose cpusets, quotas, addresses and masks go wrong. Everything but
// the API is real files.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>

#include "agent/io/inotify.h"
#include "agent/node/state/pod.h"
#include "tests/simulation/repairs/repair_flaw.h"
#include "tests/simulation/seeded_random.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

inline const std::string kHostIrq = "proc/irq/10/smp_affinity_list";
inline const std::string kPodsIrq = "proc/irq/11/smp_affinity_list";
inline const std::string kManagedIrq = "proc/irq/12/smp_affinity_list";
inline const std::string kDefaultIrqMask = "proc/irq/default_smp_affinity";
inline const std::string kWorkqueueMask = "sys/devices/virtual/workqueue/cpumask";
inline const std::string kRpsMask = "sys/class/net/eth0/queues/rx-0/rps_cpus";
inline const std::string kNetwork = "var/lib/cni/networks/pods/";
inline const std::string kPodsDevice = "0000:3b:00.1";

// The folders, which many histories use in turn.
class RepairFiles : public NodeFiles {
 public:
  static constexpr int kMostPods = 6;

  RepairFiles();
  // The folder of the pod's container.
  static std::string cgroup(int pod);
  void watch(const std::string& folder) const;
  // The targets that were written or removed since the last call.
  [[nodiscard]] std::set<std::string> take_touched() const;

 private:
  Inotify inotify_;
  mutable std::map<int, std::string> folders_;
};

struct RepairPod {
  int number = 0;
  Pod spec;                       // as the API has it
  CpuSet pinned;                  // by the kubelet's ledger
  std::int64_t applied_millis{};  // the limit that the kubelet has put in force
  bool has_neighbours_quota = false;
  bool has_sandbox = false;

  [[nodiscard]] std::string file(const std::string& name) const {
    return RepairFiles::cgroup(number) + "/" + name;
  }
  [[nodiscard]] std::string sandbox_id() const { return id_of(spec.name.name, "sandbox"); }
};

class RepairWorld {
 public:
  enum class Tuner : std::uint8_t { kNone, kIrqbalance, kTuned };

  RepairWorld(const RepairFiles& node, std::uint64_t seed, RepairFlaw flaw);

  [[nodiscard]] Now clocks() const { return {now, WallTime(now.time_since_epoch())}; }
  [[nodiscard]] Instant next() const {
    return agenda_.empty() ? Instant::max() : agenda_.begin()->first;
  }
  void step();
  void after(Duration delay, std::function<void()> act) {
    agenda_.emplace(now + delay, std::move(act));
  }
  void log(const std::string& line);

  // One event or fault of any kind.
  void disturb();
  void start_pod(bool is_pinned, bool is_slow);
  void end_pinned_pods();
  // A late teardown frees a leaked address, and host-local gives it to the next pod at once.
  void reuse_leaked_address();
  // Rewrites a pod's cpuset a second after each repair.
  void start_fight();
  // A write by anyone but the agent. Empty text removes the file.
  void set(const std::string& file, const std::string& text);

  [[nodiscard]] CpuSet exclusive() const;
  [[nodiscard]] CpuSet promised(const RepairPod& pod) const;
  [[nodiscard]] bool has_second_owner(const RepairPod& pod) const;
  [[nodiscard]] static std::string quota_of(const RepairPod& pod);
  [[nodiscard]] bool is_locked() const { return static_cast<bool>(lock_); }

  const RepairFiles& files;
  SeededRandom random;
  Instant now{48h};
  std::string trace;
  std::function<void()> on_change = [] {};

  bool hides_settings;
  bool has_bad_checksum;
  Tuner tuner;
  std::list<RepairPod> pods;
  std::map<std::string, std::string> values;  // of every target that exists
  std::set<std::string> leaked;               // address files
  std::set<std::string> set_by_others;        // since the observer last emptied it
  std::string contested_file;

 private:
  RepairPod* some_pod();
  void save_ledger() const;
  void run_pod(RepairPod& pod);
  void end_pod(int number);
  void reconcile_later();
  void resize(RepairPod& pod);
  std::string allocate(const std::string& id, bool is_recorded, const std::string& pod_uid);
  void hold_lock();
  void fight();

  RepairFlaw flaw_;
  std::multimap<Instant, std::function<void()>> agenda_;
  std::map<int, CpuSet> sent_;  // what the kubelet last gave each pod's runtime
  UniqueFd lock_;
  int pods_made_ = 0;
  int addresses_made_ = 0;
};

}  // namespace cpuwarden::test
