// Finds the slot to which a task's time is booked.
#pragma once

#include "contract.h"
#include "kernel.h"

const volatile struct cw_settings settings = {};

// Raising it empties every CPU's cache. That is done after each change to `accounts`, and for each
// new cgroup, which may have the address of a removed one.
__u32 accounts_version = 0;

// The agent sizes these maps at load.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u64);
  __type(value, struct cw_account);
} accounts SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct cw_bank);
} banks SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct cw_counter);
} counters SEC(".maps");

static __always_inline struct cw_counter* counter_of(__u32 cpu, __u32 slot) {
  __u32 index = (cpu * settings.slots) + slot;
  return bpf_map_lookup_elem(&counters, &index);
}

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

// The cgroup decides before the kernel-thread flag: a VM's vhost threads belong to its pod.
static __always_inline struct cw_account root_account_of(struct task_struct* task) {
  return (struct cw_account){.slot = (task->flags & PF_KTHREAD) ? CW_SLOT_KERNEL : CW_SLOT_HOST};
}

static __always_inline struct cw_account running_account(struct cw_bank* bank) {
  return (struct cw_account){.slot = bank->running_slot, .pod = bank->running_pod};
}

static __always_inline void describe(struct task_struct* task, __u64 cgroup, struct cw_task* out) {
  out->cgroup = cgroup;
  out->flags = (task->flags & PF_KTHREAD) ? CW_TASK_KERNEL : 0;
  copy_comm(out->comm, task);
}

static __always_inline __u64 cpuset_address_in(struct css_set* set) {
  return settings.cpuset_is_v1 ? (__u64)set->subsys[CPUSET_SUBSYSTEM] : 0;
}

static __noinline int cache_account(struct cw_cached_account* cached, struct css_set* set,
                                    __u32 version) {
  __u64 key = cgroup_key_in(set, settings.cpuset_is_v1);
  struct cw_account* account = bpf_map_lookup_elem(&accounts, &key);
  *cached = (struct cw_cached_account){.default_address = (__u64)set->dfl_cgrp,
                                       .cpuset_address = cpuset_address_in(set),
                                       .cgroup = key,
                                       .version = version,
                                       .slot = account ? account->slot : CW_SLOT_UNKNOWN,
                                       .pod = account ? account->pod : 0};
  return 0;
}

// The caller must hold the bank's run queue. The cache goes by addresses, because the chain of
// loads that leads to a cgroup's id is slow. The verifier allows arithmetic on an address only once
// it has been through a map, which is what `scratch` is for.
static __always_inline struct cw_cached_account* cached_account_of(struct cw_bank* bank,
                                                                   struct css_set* set,
                                                                   __u32 version, __u64* scratch) {
  *scratch = (__u64)set;
  __u64 hash = *(volatile __u64*)scratch * GOLDEN_RATIO;
  struct cw_cached_account* cached = &bank->accounts[hash >> (64 - CW_ACCOUNT_CACHE_BITS)];
  if (RARELY(cached->version != version || cached->default_address != (__u64)set->dfl_cgrp ||
             cached->cpuset_address != cpuset_address_in(set))) {
    cache_account(cached, set, version);
  }
  return cached;
}

static __always_inline void note_running(struct cw_bank* bank, struct task_struct* task) {
  __u32 version = *(volatile __u32*)&accounts_version;
  bank->running_version = version;
  struct cw_cached_account* cached =
      cached_account_of(bank, task->cgroups, version, &bank->running_cgroups);
  __u64 cgroup = cached->cgroup;
  describe(task, cgroup, &bank->running);
  bank->running_slot = cached->slot;
  bank->running_pod = cached->pod;
  if (RARELY(cgroup == CW_KEY_ROOT)) {
    bank->running_slot = task->pid ? root_account_of(task).slot : CW_SLOT_IDLE;
    bank->running_pod = 0;
    bank->running.flags = task->pid ? bank->running.flags : CW_TASK_IDLE;
  }
}

static __noinline int note_running_again(struct cw_bank* bank, struct task_struct* task) {
  note_running(bank, task);
  return 0;
}

// For the task that leaves the CPU. Usually it is the one that was noted, in the same cgroup.
static __always_inline void confirm_running(struct cw_bank* bank, struct task_struct* task,
                                            __u32 pid) {
  if (RARELY(pid != (__u32)bank->running_pid || (__u64)task->cgroups != bank->running_cgroups ||
             bank->running_version != *(volatile __u32*)&accounts_version)) {
    note_running_again(bank, task);
  }
}

// For any program, without the cache.
static __always_inline struct cw_account look_up_account_of(struct task_struct* task) {
  if (task->pid == 0) {
    return (struct cw_account){.slot = CW_SLOT_IDLE};
  }
  __u64 key = cgroup_key_in(task->cgroups, settings.cpuset_is_v1);
  if (key == CW_KEY_ROOT) {
    return root_account_of(task);
  }
  struct cw_account* account = bpf_map_lookup_elem(&accounts, &key);
  return account ? *account : (struct cw_account){.slot = CW_SLOT_UNKNOWN};
}
