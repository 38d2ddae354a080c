// Lays a wait over the slices of its CPU, and adds each part to the row of its victim and culprit.
//
// A wait gets a part for each half millisecond, up to 16. If it spans no more slices than that, the
// split is exact. Otherwise it is cut into equal parts, and each goes to whoever ran at an instant
// drawn from it, which has no bias. The time that the scheduler counted as throttled is the
// limit's, whoever ran meanwhile.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "slices.h"

#define PART_SHIFT 19
#define WAIT_PROBES 8
#define USUAL_PERIOD_NS 105000000  // the kubelet's CFS period, with room for a late timer

// The agent flips its lowest bit.
__u32 wait_table = 0;

// The agent sizes both maps at load.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);  // (cpu * 2 + table) * settings.wait_rows + row
  __type(value, struct cw_wait_row);
} wait_rows SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct cw_victim);
} victims SEC(".maps");

struct cw_wait {
  __u64 since;
  __u64 until;
  __u64 throttled_ns;
  __u32 cpu;
  __u32 slot;
  __u32 pod;
  __u8 is_throttled;  // at its start
  __u8 is_realtime;
  __u8 is_exact;
  __u8 parts;
};

static __always_inline struct cw_wait_row* row_for(__u32 cpu, __u64 key, __u32 probe) {
  __u32 row = (((key * GOLDEN_RATIO) >> 32) + probe) & (settings.wait_rows - 1);
  __u32 index = (((cpu * 2) + (wait_table & 1)) * settings.wait_rows) + row;
  return bpf_map_lookup_elem(&wait_rows, &index);
}

__noinline int cw_book_in_free_row(__u32 cpu, __u64 key, __u64 cause, __u64 ns) {
  for (__u32 probe = 0; probe < WAIT_PROBES; probe++) {
    struct cw_wait_row* row = row_for(cpu, key, probe);
    if (row && (row->key == key || !row->key)) {
      row->key = key;
      row->ns += ns;
      return 0;
    }
  }
  __u32 slot = key >> 16;
  struct cw_victim* victim = bpf_map_lookup_elem(&victims, &slot);
  if (victim) {
    __sync_fetch_and_add(&victim->unnamed_ns[cause % CW_WAIT_CAUSES], ns);
  }
  return 0;
}

static __always_inline void book_part(const struct cw_wait* wait, __u32 slot, __u32 pod, __u64 ns) {
  __u64 key = (wait->slot << 16) | slot;
  struct cw_wait_row* row = row_for(wait->cpu, key, 0);
  if (USUALLY(row && row->key == key)) {
    row->ns += ns;
  } else if (ns) {
    cw_book_in_free_row(wait->cpu, key, cw_cause_of_wait(slot, pod, wait->pod), ns);
  }
}

__noinline int cw_book_part(const struct cw_wait* wait, const struct cw_wait_part* part) {
  if (wait && part) {
    book_part(wait, part->slot, part->pod, part->ns);
  }
  return 0;
}

static __always_inline __u32 limit_of(__u32 slot) {
  struct cw_victim* victim = bpf_map_lookup_elem(&victims, &slot);
  return victim && victim->is_limited_by_parent ? CW_SLOT_PARENT_LIMIT : CW_SLOT_OWN_LIMIT;
}

// Fills in one of the bank's parts. The verifier checks a function that is not static only once,
// whatever loop calls it.
__noinline int cw_find_part(struct cw_bank* bank, const struct cw_wait* wait, __u64 index) {
  if (!bank || !wait) {
    return 0;
  }
  struct cw_slice slice = {.slot = CW_SLOT_UNKNOWN, .process = 1};
  __u64 length = wait->until - wait->since;
  if (wait->is_exact) {
    slice = *slice_at(&bank->rings[0], index);
    __u64 end = index ? slice_at(&bank->rings[0], index - 1)->start : wait->until;
    __u64 start = slice.start > wait->since ? slice.start : wait->since;
    length = end > start ? end - start : 0;
  } else {
    __u64 from = length * index / wait->parts;
    length = (length * (index + 1) / wait->parts) - from;
    __u64 instant = wait->since + from + ((length * (bpf_get_prandom_u32() >> 16)) >> 16);
#pragma unroll
    for (int i = 0; i < CW_SLICE_RINGS; i++) {
      if (slice_at(&bank->rings[i], CW_SLICES - 1)->start <= instant) {
        slice = *slice_at(&bank->rings[i], cw_find_slice(&bank->rings[i], instant));
        break;
      }
    }
  }
  // The scheduler passes over a real-time task only if that task's class has used up its share.
  if (wait->is_realtime && !(slice.process & 1) &&
      (wait->is_throttled || slice.start >= wait->since)) {
    slice = (struct cw_slice){.slot = CW_SLOT_PARENT_LIMIT};
  }
  bank->parts[index % CW_WAIT_PARTS] = (struct cw_wait_part){
      .ns = length, .slot = slice.slot, .pod = slice.pod, .pid = slice.process / 2};
  return 0;
}

static __always_inline __u64 share_of(__u64 part, __u64 whole) {
  return part >= whole ? 1 << 16 : (part << 16) / whole;
}

// The scheduler says for how long a wait was throttled, but not when. The pod can't have run then,
// and the CPU can't have idled otherwise, so what is left is first the pod's own and then others'.
__noinline int cw_book_parts(struct cw_bank* bank, const struct cw_wait* wait) {
  if (!bank || !wait) {
    return 0;
  }
  __u64 left = wait->until - wait->since;
  __u64 own_share = 1 << 16;
  __u64 others_share = own_share;
  __u64 idle_share = own_share;
  if (wait->throttled_ns) {
    __u64 own = 0;
    __u64 idle = 0;
    for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait->parts; i++) {
      own += bank->parts[i].ns * is_below(bank->parts[i].pod ^ wait->pod, 1);
      idle += bank->parts[i].ns * is_below(bank->parts[i].slot ^ CW_SLOT_IDLE, 1);
    }
    __u64 unthrottled = left - wait->throttled_ns;
    own_share = share_of(unthrottled, own);
    others_share = share_of(unthrottled > own ? unthrottled - own : 0, left - own - idle);
    idle_share = 0;
  }
  for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait->parts; i++) {
    struct cw_wait_part* part = &bank->parts[i];
    __u64 share = part->slot == CW_SLOT_IDLE ? idle_share : others_share;
    part->ns = (part->ns * (part->pod == wait->pod ? own_share : share)) >> 16;
    left -= part->ns;
    cw_book_part(wait, part);
  }
  struct cw_wait_part limit = {.ns = left, .slot = limit_of(wait->slot)};
  return wait->throttled_ns ? cw_book_part(wait, &limit) : 0;
}

__noinline int cw_find_parts(struct cw_bank* bank, struct cw_wait* wait) {
  if (!bank || !wait) {
    return 0;
  }
  __u64 most = ((wait->until - wait->since) >> PART_SHIFT) + 1;
  most = most < CW_WAIT_PARTS ? most : CW_WAIT_PARTS;
  __u64 slices = (__u64)cw_find_slice(&bank->rings[0], wait->since) + 1;
  wait->is_exact = slices <= most;
  wait->parts = wait->is_exact ? slices : most;
  for (__u64 i = 0; i < CW_WAIT_PARTS && i < wait->parts; i++) {
    cw_find_part(bank, wait, i);
  }
  return 0;
}

__noinline int cw_split_wait(struct cw_bank* bank, struct cw_wait* wait) {
  if (!wait) {
    return 0;
  }
  // A wait that began throttled, for no more than a period, was throttled only at its start.
  if (wait->is_throttled && wait->throttled_ns <= USUAL_PERIOD_NS) {
    struct cw_wait_part limit = {.ns = wait->throttled_ns, .slot = limit_of(wait->slot)};
    cw_book_part(wait, &limit);
    wait->since += wait->throttled_ns;
    wait->throttled_ns = 0;
  }
  cw_find_parts(bank, wait);
  return cw_book_parts(bank, wait);
}

static __always_inline void book_wait(struct cw_bank* bank, struct cw_wait* wait) {
  struct cw_slice* open = slice_at(&bank->rings[0], 0);
  if (USUALLY(wait->since >= open->start && !wait->throttled_ns && !wait->is_realtime &&
              wait->until - wait->since < CW_LONG_NS)) {
    book_part(wait, open->slot, open->pod, wait->until - wait->since);
  } else {
    cw_split_wait(bank, wait);
  }
}
