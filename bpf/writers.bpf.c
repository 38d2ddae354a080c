// Names the process that writes a cpuset, a CPU quota, EPP, a governor or a mask of the host's
// work.
//
// A program runs after each write to a cgroup or sysfs file, and sends an event for the few file
// names that matter. The event names the file's folder and the one above, which is enough to know
// the container or the CPU in any hierarchy. A separate object, because some kernels refuse fexit.
#include "contract.h"
#include "kernel.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

const volatile struct cw_writer_settings settings = {};
__u64 events_lost = 0;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, 256 * 1024);
} writes SEC(".maps");

#define NAME_SIZE 32

static __always_inline bool equals(const char* name, const char* wanted, int size) {
#pragma unroll
  for (int i = 0; i < size; i++) {
    if (name[i] != wanted[i]) {
      return false;
    }
  }
  return true;
}
#define IS(name, literal) equals(name, literal, sizeof(literal))

static __always_inline int setting_named(const char* name) {
  if (IS(name, "cpuset.cpus")) {
    return CW_SET_CPUS;
  }
  if (IS(name, "cpuset.mems")) {
    return CW_SET_MEMS;
  }
  if (IS(name, "cpu.max") || IS(name, "cpu.cfs_quota_us") || IS(name, "cpu.cfs_period_us")) {
    return CW_SET_QUOTA;
  }
  if (IS(name, "energy_performance_preference")) {
    return CW_SET_EPP;
  }
  if (IS(name, "cpumask")) {
    return CW_SET_WORKQUEUE_MASK;
  }
  if (IS(name, "rps_cpus")) {
    return CW_SET_RPS_MASK;
  }
  return IS(name, "scaling_governor") ? CW_SET_GOVERNOR : -1;
}

// The agent knows its id only within its own PID namespace.
static __always_inline bool is_the_agent(void) {
  struct bpf_pidns_info seen = {};
  return bpf_get_ns_current_pid_tgid(settings.pid_namespace_device, settings.pid_namespace_inode,
                                     &seen, sizeof(seen)) == 0 &&
         seen.tgid == settings.agent_pid;
}

static __always_inline void report(int setting, const void* folder, const char* above) {
  if (is_the_agent()) {
    return;
  }
  struct cw_write_event* event = bpf_ringbuf_reserve(&writes, sizeof(*event), 0);
  if (!event) {
    __sync_fetch_and_add(&events_lost, 1);
    return;
  }
  event->setting = setting;
  event->pid = bpf_get_current_pid_tgid() >> 32;
  event->cgroup = cgroup_key_in(bpf_get_current_task_btf()->cgroups, settings.cpuset_is_v1);
  bpf_get_current_comm(event->comm, sizeof(event->comm));
  copy_name(event->folder, sizeof(event->folder), folder);
  event->above[0] = 0;
  if (above) {
    copy_name(event->above, sizeof(event->above), above);
  }
  // Nothing waits for the writer of a mask, and irqbalance writes them all the time.
  bpf_ringbuf_submit(event, setting >= CW_SET_IRQ_MASK ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP);
}

static __always_inline void report_kernfs(struct kernfs_open_file* opened, long written) {
  char name[NAME_SIZE] = {};
  struct kernfs_node* file = opened->kn;
  copy_name(name, sizeof(name), file->name);
  int setting = setting_named(name);
  if (written >= 0 && setting >= 0) {
    struct kernfs_node* folder = parent_of(file);
    report(setting, folder->name, parent_of(folder)->name);
  }
}

#define IRQ_MASK_PROGRAM(program, function)                                                   \
  SEC("fexit/" #function)                                                                     \
  int BPF_PROG(program, struct file* file, char* text, unsigned long size, long long* offset, \
               long written) {                                                                \
    if (written >= 0) {                                                                       \
      report(CW_SET_IRQ_MASK, file->f_path.dentry->d_parent->d_name.name, 0);                 \
    }                                                                                         \
    return 0;                                                                                 \
  }

IRQ_MASK_PROGRAM(cw_irq_write, irq_affinity_proc_write)
IRQ_MASK_PROGRAM(cw_irq_list_write, irq_affinity_list_proc_write)
IRQ_MASK_PROGRAM(cw_irq_default_write, default_affinity_write)

SEC("fexit/cgroup_file_write")
int BPF_PROG(cw_cgroup_write, struct kernfs_open_file* opened, char* text, unsigned long size,
             long long offset, long written) {
  report_kernfs(opened, written);
  return 0;
}

SEC("fexit/sysfs_kf_write")
int BPF_PROG(cw_sysfs_write, struct kernfs_open_file* opened, char* text, unsigned long size,
             long long offset, long written) {
  report_kernfs(opened, written);
  return 0;
}
