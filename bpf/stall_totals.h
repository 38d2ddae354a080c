// Joins segments of an owner's lost time into stalls, and sums them up.
//
// The functions that are not static are checked by the verifier only once, whatever loop calls
// them. In return they must test their pointers.
#pragma once

#include "accounts.h"
#include "contract.h"

// An interrupt's softirq or preemption follows within this time, and the owner does not run
// between.
#define JOIN_NS 20000
#define CULPRIT_PROBES 4

// In a storm the longest stalls are kept, and the agent counts the rest as dropped.
__noinline int cw_keep_long_stall(struct cw_recorder* recorder) {
  if (!recorder) {
    return 0;
  }
  __u32 period = recorder->segment_start_ns >> CW_PERIOD_SHIFT;
  struct cw_long_stalls* table = &recorder->long_stalls[period & 1];
  __u64 length = recorder->last_stall.length_ns;
  recorder->totals.long_stalls++;
  if (table->period != period) {
    table->period = period;
    table->count = 0;
    table->shortest_ns = 0;
  }
  __u64 index = table->count;
  if (index < CW_STALLS_IN_A_PERIOD) {
    table->count++;
    table->stalls[index] = recorder->last_stall;
    return 0;
  }
  if (length <= table->shortest_ns) {
    return 0;
  }
  // The index rides in the length's low bits, and the minimum has no branch for the verifier to
  // walk.
  __u64 least = (length * CW_STALLS_IN_A_PERIOD) | (CW_STALLS_IN_A_PERIOD - 1);
  for (__u64 i = 0; i < CW_STALLS_IN_A_PERIOD; i++) {
    __s64 below = (__s64)(((table->stalls[i].length_ns * CW_STALLS_IN_A_PERIOD) | i) - least);
    __s64 mask = below >> 63;
    asm volatile("" : "+r"(mask));
    least += below & mask;
  }
  table->shortest_ns = least / CW_STALLS_IN_A_PERIOD;
  if (length > table->shortest_ns) {
    table->stalls[least % CW_STALLS_IN_A_PERIOD] = recorder->last_stall;
  }
  return 0;
}

static __always_inline void count_last_stall(struct cw_recorder* recorder) {
  const __u64 bounds[] = CW_STALL_BOUNDS_NS;
  __u64 length = recorder->last_stall.length_ns;
  __u64 cause = recorder->last_stall.culprit.cause;
  if (length == 0 || cause >= CW_CAUSES) {
    return;
  }
  __u32 bucket = 0;
#pragma unroll
  for (; bucket < CW_STALL_BUCKETS - 1; bucket++) {
    if (length <= bounds[bucket]) {
      break;
    }
  }
  recorder->totals.stalls[cause]++;
  recorder->totals.buckets[bucket]++;
  if (length >= recorder->watch.threshold_ns) {
    cw_keep_long_stall(recorder);
  }
}

static __always_inline bool is_same_culprit(const struct cw_culprit* a,
                                            const struct cw_culprit* b) {
  return ((a->comm[0] ^ b->comm[0]) | (a->comm[1] ^ b->comm[1]) | (a->detail ^ b->detail) |
          (a->slot ^ b->slot) | (a->cause ^ b->cause)) == 0;
}

// Null if the culprit's rows are all taken by larger ones. Its time then has only a cause.
static __always_inline struct cw_culprit_row* culprit_row(struct cw_recorder* recorder,
                                                          const struct cw_culprit* culprit,
                                                          __u64 length) {
  __u32 period = recorder->segment_start_ns >> CW_PERIOD_SHIFT;
  struct cw_culprit_row* table = recorder->culprits[period & 1];
  __u64 mixed = culprit->comm[0] + culprit->comm[1] + culprit->detail + culprit->slot +
                ((__u64)culprit->cause << 16);
  __u64 hash = (mixed * GOLDEN_RATIO) >> 59;
  struct cw_culprit_row* smallest = 0;
  for (__u64 probe = 0; probe < CULPRIT_PROBES; probe++) {
    struct cw_culprit_row* row = &table[(hash + probe) % CW_CULPRIT_ROWS];
    if (row->period != period) {
      smallest = row;
      break;
    }
    if (is_same_culprit(&row->culprit, culprit)) {
      return row;
    }
    if (row->total_ns < length) {
      smallest = row;
      length = row->total_ns;
    }
  }
  if (smallest) {
    *smallest = (struct cw_culprit_row){.culprit = *culprit, .period = period};
  }
  return smallest;
}

// Books a time in which the owner wanted the CPU, and `culprit` had it.
__noinline int cw_book_segment(struct cw_recorder* recorder, const struct cw_culprit* culprit,
                               __u64 start, __u64 end) {
  if (!recorder || !culprit || end <= start) {
    return 0;
  }
  struct cw_stall* stall = &recorder->last_stall;
  if (start > recorder->joins_until_ns) {
    count_last_stall(recorder);
    stall->start_ns = start;
    stall->length_ns = 0;
    recorder->largest_part_ns = 0;
  }
  __u64 length = end - stall->start_ns - stall->length_ns;
  stall->length_ns += length;
  recorder->joins_until_ns = end + (recorder->owner_state == CW_OWNER_RUNNING ? JOIN_NS : 0);
  __u64 cause = culprit->cause;
  if (cause < CW_CAUSES) {
    recorder->totals.time_ns[cause] += length;
  }

  __u64 part = length;
  struct cw_culprit_row* row = culprit_row(recorder, culprit, length);
  if (row) {
    if (row->last_stall_ns == stall->start_ns) {
      part += row->in_last_stall_ns;
    } else {
      row->last_stall_ns = stall->start_ns;
      row->stalls++;
    }
    row->in_last_stall_ns = part;
    row->total_ns += length;
  }
  if (part > recorder->largest_part_ns) {
    recorder->largest_part_ns = part;
    stall->culprit = *culprit;
  }
  return 0;
}
