// Joins segments of an owner's lost time into stalls, and sums them up.
//
// The functions that are not static are checked by the verifier only once, whatever loop calls
// them. In return they must test their pointers. The usual cases call none of them, because
// the mitigations for return prediction make a call cost as much as the rest of the work.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "flights.h"

// An interrupt's softirq or preemption follows within this time, and the owner does not run
// between.
#define JOIN_NS 20000
#define PARTS_FROM_NS 20000  // most stalls are shorter, and are spared the flight recorder
#define CULPRIT_PROBES 4
#define TAKES_A_ROW_OF 8  // a segment evicts a row whose total is this many times smaller

__noinline int cw_keep_flight(struct cw_recorder* recorder) {
  if (!recorder || !recorder->flight.part_count) {
    return 0;
  }
  __u32 cpu = recorder->cpu;
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  struct cw_flight* kept =
      bank ? open_flight(bank, cpu, recorder->flight.start_ns, recorder->flight.length_ns) : 0;
  if (kept) {
    *kept = recorder->flight;
    close_flight(bank, kept);
  }
  return 0;
}

// Adds a segment, before the last stall has been lengthened by it.
__noinline int cw_extend_flight(struct cw_recorder* recorder, const struct cw_culprit* culprit,
                                __u64 length) {
  if (!recorder) {
    return 0;
  }
  struct cw_flight* flight = &recorder->flight;
  struct cw_stall* stall = &recorder->last_stall;
  if (!flight->part_count) {
    clear_flight(flight);
    flight->start_ns = stall->start_ns;
    flight->thread = recorder->demand.first_waiter;
    if (cw_owner_has_the_cpu(recorder)) {
      const __u64* comm = recorder->levels[CW_LEVEL_TASK].comm;
      flight->thread = (struct cw_task_name){{comm[0], comm[1]}, recorder->pid};
    }
    cw_add_part(flight, &stall->culprit, stall->length_ns);
  }
  flight->length_ns = stall->length_ns + length;
  return cw_add_part(flight, culprit, length);
}

// In a storm the longest stalls are kept, and the agent counts the rest as dropped.
__noinline int cw_keep_long_stall(struct cw_recorder* recorder) {
  if (!recorder) {
    return 0;
  }
  __u32 period = recorder->segment_start_ns >> CW_PERIOD_SHIFT;
  struct cw_long_stalls* table = &recorder->long_stalls[period & 1];
  __u64 length = recorder->last_stall.length_ns;
  recorder->totals.long_stalls++;
  cw_keep_flight(recorder);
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

__noinline int cw_count_longer_stall(struct cw_recorder* recorder) {
  if (!recorder) {
    return 0;
  }
  const __u64 bounds[] = CW_STALL_BOUNDS_NS;
  __u64 length = recorder->last_stall.length_ns;
  __u64 cause = recorder->last_stall.culprit.cause;
  if (length == 0 || cause >= CW_CAUSES) {
    return 0;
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
  return 0;
}

static __always_inline void count_last_stall(struct cw_recorder* recorder) {
  const __u64 bounds[] = CW_STALL_BOUNDS_NS;
  __u64 length = recorder->last_stall.length_ns;
  __u64 cause = recorder->last_stall.culprit.cause;
  if (RARELY(length - 1 >= bounds[0] || length >= recorder->watch.threshold_ns ||
             cause >= CW_CAUSES)) {
    cw_count_longer_stall(recorder);
  } else {
    recorder->totals.stalls[cause]++;
    recorder->totals.buckets[0]++;
  }
}

static __always_inline bool is_row_of(const struct cw_culprit_row* row,
                                      const struct cw_culprit* culprit, __u32 period) {
  const struct cw_culprit* own = &row->culprit;
  return ((own->comm[0] ^ culprit->comm[0]) | (own->comm[1] ^ culprit->comm[1]) |
          (own->detail ^ culprit->detail) | (own->slot ^ culprit->slot) |
          (own->cause ^ culprit->cause) | (row->period ^ period)) == 0;
}

static __always_inline __u64 first_row_of(const struct cw_culprit* culprit) {
  __u64 mixed = culprit->comm[0] + culprit->comm[1] + culprit->detail + culprit->slot +
                ((__u64)culprit->cause << 16);
  return (mixed * GOLDEN_RATIO) >> 59;
}

// Tasks under ever new names share a row for their slot. Negative if no row is to be had; the time
// then has only a cause.
__noinline int cw_find_row(struct cw_recorder* recorder, const struct cw_culprit* culprit,
                           __u64 length) {
  if (!recorder || !culprit) {
    return -1;
  }
  __u32 period = recorder->segment_start_ns >> CW_PERIOD_SHIFT;
  struct cw_culprit_row* table = recorder->culprits[period & 1];
  __u64 first = first_row_of(culprit);
  int smallest = -1;
  for (__u64 probe = 0; probe < CULPRIT_PROBES; probe++) {
    int index = (int)((first + probe) % CW_NAMED_CULPRITS);
    struct cw_culprit_row* row = &table[index];
    if (is_row_of(row, culprit, period)) {
      return index;
    }
    if (row->period != period) {
      smallest = index;
      break;
    }
    if (row->total_ns * TAKES_A_ROW_OF < length) {
      smallest = index;
      length = row->total_ns * TAKES_A_ROW_OF;
    }
  }
  if (smallest >= 0) {
    table[(__u32)smallest % CW_NAMED_CULPRITS] =
        (struct cw_culprit_row){.culprit = *culprit, .period = period};
    return smallest;
  }
  __u64 shared = CW_NAMED_CULPRITS + (culprit->slot & (CW_CULPRIT_ROWS - CW_NAMED_CULPRITS - 1));
  struct cw_culprit_row* row = &table[shared];
  if (culprit->cause == CW_CAUSE_TASK && row->period != period) {
    *row = (struct cw_culprit_row){.culprit = *culprit, .period = period};
    row->culprit.detail = CW_MANY_TASKS;
  }
  return culprit->cause == CW_CAUSE_TASK && row->culprit.slot == culprit->slot ? (int)shared : -1;
}

// Returns the culprit's whole part in the last stall.
static __always_inline __u64 add_to_row(struct cw_recorder* recorder,
                                        const struct cw_culprit* culprit, __u64 length) {
  __u32 period = recorder->segment_start_ns >> CW_PERIOD_SHIFT;
  struct cw_culprit_row* table = recorder->culprits[period & 1];
  struct cw_culprit_row* row = &table[first_row_of(culprit)];
  if (RARELY(!is_row_of(row, culprit, period))) {
    __u64 index = (__u32)cw_find_row(recorder, culprit, length);
    asm volatile("" : "+r"(index));
    if (index >= CW_CULPRIT_ROWS) {
      return length;
    }
    row = &table[index];
  }
  row->total_ns += length;
  if (RARELY(row->last_stall_ns == recorder->last_stall.start_ns)) {
    return row->in_last_stall_ns += length;
  }
  row->last_stall_ns = recorder->last_stall.start_ns;
  row->stalls++;
  return row->in_last_stall_ns = length;
}

// Books a time in which the owner wanted the CPU, and `culprit` had it. A segment that starts
// within `join_ns` of its end is part of the same stall.
static __always_inline void book_segment(struct cw_recorder* recorder,
                                         const struct cw_culprit* culprit, __u64 start, __u64 end,
                                         __u64 join_ns) {
  struct cw_stall* stall = &recorder->last_stall;
  if (USUALLY(start > recorder->joins_until_ns)) {
    count_last_stall(recorder);
    stall->start_ns = start;
    stall->length_ns = 0;
    recorder->largest_part_ns = 0;
    recorder->flight.part_count = 0;
  }
  __u64 length = end - stall->start_ns - stall->length_ns;
  if (RARELY(end - stall->start_ns >= PARTS_FROM_NS)) {
    cw_extend_flight(recorder, culprit, length);
  }
  stall->length_ns += length;
  recorder->joins_until_ns = end + join_ns;
  __u64 cause = culprit->cause;
  if (USUALLY(cause < CW_CAUSES)) {
    recorder->totals.time_ns[cause] += length;
  }
  __u64 part = add_to_row(recorder, culprit, length);
  if (USUALLY(part > recorder->largest_part_ns)) {
    recorder->largest_part_ns = part;
    stall->culprit = *culprit;
  }
}

__noinline int cw_book_segment(struct cw_recorder* recorder, const struct cw_culprit* culprit,
                               __u64 start, __u64 end) {
  if (recorder && culprit && end > start) {
    book_segment(recorder, culprit, start, end, 0);
  }
  return 0;
}
