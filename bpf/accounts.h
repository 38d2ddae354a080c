// Finds the slot to which a task's time is booked.
#pragma once

#include "contract.h"
#include "kernel.h"

const volatile struct cw_settings settings = {};

// The agent raises it after each change to `accounts`, which empties every CPU's cache.
__u32 accounts_version = 0;

// The agent sizes both maps at load.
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

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

// The cgroup decides before the kernel-thread flag: a VM's vhost threads belong to its pod.
static __always_inline struct cw_account root_account_of(struct task_struct* task) {
  return (struct cw_account){.slot = (task->flags & PF_KTHREAD) ? CW_SLOT_KERNEL : CW_SLOT_HOST};
}

// Only the scheduler's program may call this, since nothing interrupts its use of the cache.
static __always_inline struct cw_account cached_account_of(struct cw_bank* bank,
                                                           struct task_struct* task, __u64 key) {
  if (RARELY(key == CW_KEY_ROOT)) {
    return root_account_of(task);
  }
  __u32 version = *(volatile __u32*)&accounts_version;
  struct cw_cached_account* cached =
      &bank->accounts[((key * GOLDEN_RATIO) >> 32) % CW_CACHED_ACCOUNTS];
  if (RARELY(cached->cgroup != key || cached->version != version)) {
    __u64 wanted = key;
    struct cw_account* account = bpf_map_lookup_elem(&accounts, &wanted);
    if (!account) {
      return (struct cw_account){.slot = CW_SLOT_UNKNOWN};
    }
    *cached = (struct cw_cached_account){
        .cgroup = key, .version = version, .slot = account->slot, .pod = account->pod};
  }
  return (struct cw_account){.slot = cached->slot, .pod = cached->pod};
}

static __always_inline struct cw_account running_account(struct cw_bank* bank) {
  return (struct cw_account){.slot = bank->running_slot, .pod = bank->running_pod};
}

// For the task that gets the CPU, once `bank->running` describes it.
static __always_inline void note_account(struct cw_bank* bank, struct task_struct* task) {
  bank->running_version = *(volatile __u32*)&accounts_version;
  bank->running_cgroups = (__u64)task->cgroups;
  struct cw_account account = {.slot = CW_SLOT_IDLE};
  if (USUALLY(task->pid)) {
    account = cached_account_of(bank, task, bank->running.cgroup);
  }
  bank->running_slot = account.slot;
  bank->running_pod = account.pod;
}

// For the task that leaves the CPU. Usually it is the one that was noted, in the same cgroup.
static __always_inline struct cw_account account_of(struct cw_bank* bank,
                                                    struct task_struct* task) {
  if (USUALLY(task->pid == bank->marked_pid && (__u64)task->cgroups == bank->running_cgroups &&
              bank->running_version == *(volatile __u32*)&accounts_version)) {
    return running_account(bank);
  }
  if (task->pid == 0) {
    return (struct cw_account){.slot = CW_SLOT_IDLE};
  }
  return cached_account_of(bank, task, cgroup_key_of(task, settings.cpuset_is_v1));
}

// The same for any program, without the cache.
static __always_inline struct cw_account look_up_account_of(struct task_struct* task) {
  if (task->pid == 0) {
    return (struct cw_account){.slot = CW_SLOT_IDLE};
  }
  __u64 key = cgroup_key_of(task, settings.cpuset_is_v1);
  if (key == CW_KEY_ROOT) {
    return root_account_of(task);
  }
  struct cw_account* account = bpf_map_lookup_elem(&accounts, &key);
  return account ? *account : (struct cw_account){.slot = CW_SLOT_UNKNOWN};
}
