#pragma once

#include <array>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "bpf/contract.h"

struct writers_bpf;
struct ring_buffer;

namespace cpuwarden {

struct Snapshot;

// What others have written, and so has to be read again.
struct Rewritten {
  CpuSet cpus;
  std::set<std::string> pods;  // by UID
  bool everything = false;     // events were lost
};

// Adds a write to `snapshot.writes` if it was to a pod's cgroup or to a CPU.
void record_write(const cw_write_event& event, const CgroupTree& tree, Snapshot& snapshot,
                  Rewritten& rewritten);

// The optional programs that see who writes a cpuset, a quota or EPP.
class WriterWatch {
 public:
  static constexpr auto kPrograms =
      std::to_array<std::string_view>({"cgroup_file_write", "sysfs_kf_write"});

  static Result<std::unique_ptr<WriterWatch>> start(bool cpuset_is_v1);
  WriterWatch(const WriterWatch&) = delete;
  WriterWatch& operator=(const WriterWatch&) = delete;
  ~WriterWatch();

  [[nodiscard]] int event_fd() const;
  Rewritten take_writes(const CgroupTree& tree, Snapshot& snapshot);
  [[nodiscard]] std::uint64_t events_lost() const;

 private:
  WriterWatch() = default;
  Status load(bool cpuset_is_v1);

  writers_bpf* skeleton_ = nullptr;
  ring_buffer* ring_ = nullptr;
  std::vector<cw_write_event> events_;
  std::uint64_t lost_before_ = 0;
};

}  // namespace cpuwarden
