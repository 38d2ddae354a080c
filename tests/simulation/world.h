// What is really so on a simulated node: its pods, the keeper of its CPUs and its power manager.
// Everything but the API is real files.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>

#include "agent/node/state/pod.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "tests/simulation/seeded_random.h"
#include "tests/support/neighbour_files.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

inline constexpr int kCpuCount = 8;

enum class Cluster : std::uint8_t { kNoApi, kApi, kPowerManager };

// Who hands out the CPUs. Each has its own range of seeds.
enum class Keeper : std::uint8_t { kKubelet, kDraDriver, kNriPolicy, kKoordinator };
inline constexpr std::uint64_t kSeedsOfAKeeper = 1'000'000'000;

struct World;

struct SimulatedPod {
  struct Step {
    Duration after;
    const char* name;
    void (World::*act)(SimulatedPod&);
  };

  Pod spec;
  int size = 1;
  bool wants_performance = true;
  std::deque<Step> script;
  Instant next_step;

  bool in_api = true;
  bool is_ending = false;
  bool has_cgroup = false;
  bool has_container = false;
  bool has_tasks = false;
  CpuSet confined;  // empty in the shared pool
  CpuSet listed;    // by the manager, on its account
};

struct Leak {
  std::string_view ledger;
  std::string pod_uid;
  CpuSet cpus;
  Instant since;
};

// The changes that an agent may hear of.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void cgroup_changed(const CgroupEvent& event) = 0;
  virtual void checkpoint_changed() = 0;
  virtual void pods_changed() = 0;
  virtual void workload_changed() = 0;
};

struct World {
  World(const NodeFiles& node, std::uint64_t seed);

  void after(Duration delay, std::function<void()> act);
  [[nodiscard]] Instant next() const;
  // Does one thing that is due.
  void step();
  [[nodiscard]] Now clocks() const { return {now, WallTime(now.time_since_epoch())}; }
  void log(std::string line);

  SimulatedPod& add_pod();
  // As a pod that arrives between two of the agent's requests.
  void rush_in_pod(bool until_listed);
  void tear_checkpoint();
  void reset_checkpoint();
  void reboot();
  void patch_workload(const CpuSet& ids);

  [[nodiscard]] std::string profile() const { return renames_profile ? "base" : "fast"; }
  [[nodiscard]] std::string_view ledger_name() const;
  // The CPUs that a pod which wants performance holds or runs on.
  [[nodiscard]] CpuSet needed() const;
  // Those that any pod holds which is not being deleted.
  [[nodiscard]] CpuSet held() const;
  // Those that any running container is confined to.
  [[nodiscard]] CpuSet pinned() const;

  const NodeFiles& files;
  SeededRandom random;
  Instant now{48h};
  Keeper keeper;
  Cluster cluster;
  Listener* listener = nullptr;
  std::vector<std::pair<Instant, std::string>> trace;

  bool hides_settings = false;    // the agent can't see how the kubelet starts
  bool hides_containers = false;  // their cgroups have no files
  bool renames_profile = false;   // the manager lists pods under a name that they did not ask for
  bool is_leaky = false;          // its kubelet and its manager may miss a pod's end
  bool is_healthy = true;         // nothing has happened that deserves a finding
  std::list<Leak> leaks;          // that are yet to be reported

  int boot = 1;
  Instant booted_at = now - 24h;
  Instant kubelet_up_at = booted_at;
  Instant torn_until;
  std::list<SimulatedPod> pods;
  std::map<std::string, CpuSet> ledger;
  CpuSet shared_cpuset;
  CpuSet workload;
  int workload_version = 1;
  std::map<int, std::string> epp;

 private:
  void write_life(SimulatedPod& pod);
  void write_end(SimulatedPod& pod);
  void advance(SimulatedPod& pod);

  void admit(SimulatedPod& pod);
  void make_cgroup(SimulatedPod& pod);
  void make_container(SimulatedPod& pod);
  void run(SimulatedPod& pod);
  void report_running(SimulatedPod& pod);
  void list(SimulatedPod& pod);
  void begin_deletion(SimulatedPod& pod);
  void unlist(SimulatedPod& pod);
  void stop(SimulatedPod& pod);
  void free_cpus(SimulatedPod& pod);
  void remove_cgroup(SimulatedPod& pod);
  void leave_api(SimulatedPod& pod);
  void note_leaks(SimulatedPod& pod);

  [[nodiscard]] CpuSet unassigned() const;
  void save_cgroup(const std::string& folder, bool is_there, const CpuSet& cpus, bool has_tasks);
  void save_pod_cgroups(const SimulatedPod& pod);
  void save_all_cgroups();
  void save_checkpoint();
  [[nodiscard]] CpusByPod ledger_by_name() const;
  void save_file(const std::string& name, std::string text, bool may_tear);
  void save_kubelet_checkpoint();
  void save_dra_files();
  void save_nri_cache();
  void save_annotations();
  void set_workload(const CpuSet& ids);
  void set_epp(const CpuSet& cpus, const std::string& value);

  std::multimap<Instant, std::function<void()>> agenda_;
  CpusByPod cdi_files_;
};

}  // namespace cpuwarden::test
