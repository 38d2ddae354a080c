#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "tests/bench/sleeper.h"
#include "tests/support/agent.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {

inline constexpr int kFullNode = 110;  // the kubelet's default limit of pods
// Audits follow one another closely after a start.
inline constexpr Duration kTimeToSettle = 4s;
// One more audit comes a grace after the start, when the advice on isolation opens.
inline constexpr Duration kTimeToRest = 35s;

// A benchmark's main(), which fails if a must was missed. Staged files go to memory, as sysfs is.
int run_benchmark(const std::function<void()>& measure);
// Where a Scratch is made from now on.
void stage_in(const char* folder);

[[noreturn]] void doze();

// A healthy node with all that the agent reads of a pod: real cgroups with a sleeping sandbox and
// a container that wakes twice a second, a spec, log names and an address. The first pod is pinned
// and does `pinned_work`, unless that is null.
class BusyNode : public LiveNode {
 public:
  explicit BusyNode(int pods, const std::function<void()>& pinned_work = doze);
  ~BusyNode();
  BusyNode(const BusyNode&) = delete;
  BusyNode& operator=(const BusyNode&) = delete;

  static std::string pod(int index) { return "workload-5d8f7c9b64-" + std::to_string(index); }

  static std::string spec(int index, std::string_view more_metadata = "");

  // For an agent that corrects EPP, and reads the real /proc. Its specs come from a file.
  [[nodiscard]] const Arguments& flags() const { return flags_; }
  [[nodiscard]] Arguments flags_without_specs() const;
  // Both do the runtime's and the kubelet's steps in their order, and call `pause` between them.
  void start_pod(int index, bool is_pinned, const std::function<void()>& pause);
  void stop_pod(int index, bool is_pinned, const std::function<void()>& pause);
  // Writes the pods' files into another machine too, and returns the flags for an agent there.
  [[nodiscard]] Arguments stage_on(NodeFiles& machine) const;
  // Throws unless the agent saw every pod run and every source, so that no figure is of less work.
  void confirm_watched_by(const Agent& agent) const;

 private:
  void start_containers(const std::string& name, const std::function<void()>& pinned_work,
                        const std::function<void()>& pause);
  [[nodiscard]] std::string quota_folder(const std::string& folder) const;

  int pods_;
  bool has_pinned_pod_;
  Arguments flags_;
  std::map<std::string, std::list<Sleeper>> sleepers_;  // by pod
  std::optional<Worker> pinned_;
};

}  // namespace cpuwarden::test
