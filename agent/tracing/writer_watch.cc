#include "agent/tracing/writer_watch.h"

#include <bpf/libbpf.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <span>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"
#include "agent/tracing/bpf_loading.h"
#include "agent/tracing/bpf_support.h"
#include "writers.skel.h"

namespace cpuwarden {
namespace {

static_assert(static_cast<Setting>(CW_SET_CPUS) == Setting::kCpus &&
              static_cast<Setting>(CW_SET_GOVERNOR) == Setting::kGovernor &&
              static_cast<Setting>(CW_SET_RPS_MASK) == Setting::kRpsMask);

std::string_view text_in(std::span<const char> field) {
  return {field.data(), strnlen(field.data(), field.size())};
}

std::string describe_writer(const cw_write_event& event, const CgroupTree& tree,
                            const Names& names) {
  std::string origin;
  if (const CgroupNode* node = value_in(tree.nodes(), event.cgroup)) {
    const Account& account = node->place.account;
    origin = account.pod_uid.empty() ? account.unit : "pod " + names.pod(account.pod_uid).str();
  }
  return fmt::format("{} (pid {}{}{})", text_in(event.comm), event.pid, origin.empty() ? "" : ", ",
                     origin);
}

// The container's id or the pod's UID. Under crun the folder is one below the container's.
std::string cgroup_written(const cw_write_event& event) {
  const CgroupPlace some_pod{CgroupRole::kPod};
  for (const std::string_view name : {text_in(event.folder), text_in(event.above)}) {
    if (const CgroupPlace place = place_of_child(some_pod, name);
        place.role == CgroupRole::kContainer) {
      return place.account.container_id;
    }
  }
  return place_of_child({CgroupRole::kKubepods}, text_in(event.folder)).account.pod_uid;
}

}  // namespace

void record_write(const cw_write_event& event, const CgroupTree& tree, Snapshot& snapshot,
                  Rewritten& rewritten) {
  const auto setting = static_cast<Setting>(event.setting);
  const Write write{describe_writer(event, tree, snapshot.names), snapshot.now.monotonic};
  if (setting == Setting::kRpsMask) {
    snapshot.writes.tuning["rps"] = write;
  } else if (setting == Setting::kIrqMask || setting == Setting::kWorkqueueMask) {
    snapshot.writes.tuning[std::string(text_in(event.folder))] = write;
  } else if (setting == Setting::kEpp || setting == Setting::kGovernor) {
    std::string_view folder = text_in(event.folder);  // named after the policy's first CPU
    const int first = strip_prefix(folder, "policy") ? parse_number<int>(folder).value_or(-1) : -1;
    for (const int cpu : value_in(snapshot.cpufreq, first).policy) {
      snapshot.writes.cpus[{cpu, setting}] = write;
      rewritten.cpus.add(cpu);
    }
  } else if (const std::string cgroup = cgroup_written(event); !cgroup.empty()) {
    snapshot.writes.cgroups[{cgroup, setting}] = write;
    // A cgroup that the snapshot lacks is new, and its own event has the pod read.
    for (const auto& [uid, pod] : snapshot.cgroups) {
      if (uid == cgroup || pod.containers.contains(cgroup)) {
        rewritten.pods.insert(uid);
      }
    }
  }
}

Result<std::unique_ptr<WriterWatch>> WriterWatch::start(bool cpuset_is_v1) {
  if (!ring_buffer_is_safe()) {
    return fail(
        "this PREEMPT_RT kernel lacks the fix for CVE-2024-50138, so its ring buffer is not safe");
  }
  capture_libbpf_log();
  std::unique_ptr<WriterWatch> watch(new WriterWatch);
  const Status loaded = watch->load(cpuset_is_v1);
  malloc_trim(0);
  if (!loaded) {
    return fail("this kernel refuses fexit programs on cgroup_file_write and sysfs_kf_write ({})",
                errno_text(loaded.error().code));
  }
  return watch;
}

Status WriterWatch::load(bool cpuset_is_v1) {
  struct stat pid_namespace{};
  skeleton_ = writers_bpf::open();
  if (skeleton_ == nullptr || stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    return explain_bpf_failure(errno);
  }
  skeleton_->rodata->settings = {.pid_namespace_device = pid_namespace.st_dev,
                                 .pid_namespace_inode = pid_namespace.st_ino,
                                 .agent_pid = static_cast<__u32>(getpid()),
                                 .cpuset_is_v1 = static_cast<__u8>(cpuset_is_v1)};
  if (writers_bpf::load(skeleton_) != 0 || writers_bpf::attach(skeleton_) != 0) {
    return explain_bpf_failure(errno);
  }
  ring_ = ring_buffer__new(bpf_map__fd(skeleton_->maps.writes), keep_event<cw_write_event>,
                           &events_, nullptr);
  return ring_ != nullptr ? Status{} : explain_bpf_failure(errno);
}

WriterWatch::~WriterWatch() {
  ring_buffer__free(ring_);
  writers_bpf::destroy(skeleton_);
}

int WriterWatch::event_fd() const { return ring_buffer__epoll_fd(ring_); }

Rewritten WriterWatch::take_writes(const CgroupTree& tree, Snapshot& snapshot) {
  ring_buffer__consume(ring_);
  Rewritten rewritten;
  for (const cw_write_event& event : std::exchange(events_, {})) {
    record_write(event, tree, snapshot, rewritten);
  }
  // After lost events the recorded writer may not be the last one, so none is named.
  if (const std::uint64_t lost = events_lost(); std::exchange(lost_before_, lost) != lost) {
    snapshot.writes = {};
    rewritten.everything = true;
  }
  return rewritten;
}

std::uint64_t WriterWatch::events_lost() const {
  return __atomic_load_n(&skeleton_->bss->events_lost, __ATOMIC_RELAXED);
}

}  // namespace cpuwarden
