// The flight recorder: for a long stall or wait, the thread, the parts in order, and a stack.
//
// Each CPU fills one of its two tables in each period. In a full table a flight replaces only a
// shorter one, so the longest is always there for the agent to poll.
#pragma once

#include "accounts.h"
#include "contract.h"

// A segment is part of the one before if it is shorter than these, and than a sixteenth of the
// flight so far. Otherwise the ticks in a long stall would use up its parts.
#define LEAST_TASK_PART_NS 50000
#define LEAST_INTERRUPT_PART_NS 500000

// The agent sizes it at load.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);  // (cpu * 2 + table) * settings.flights + place
  __type(value, struct cw_flight);
} flights SEC(".maps");

// Null if the flight is too short to be kept. Otherwise close_flight() must follow.
static __always_inline struct cw_flight* open_flight(struct cw_bank* bank, __u32 cpu, __u64 start,
                                                     __u64 length) {
  __u32 period = (start + length) >> CW_PERIOD_SHIFT;
  __u32 index = (((cpu * 2) + (period & 1)) * settings.flights) +
                (bank->flights_offered++ & (settings.flights - 1));
  struct cw_flight* flight = bpf_map_lookup_elem(&flights, &index);
  if (!flight || ((flight->start_ns + flight->length_ns) >> CW_PERIOD_SHIFT == period &&
                  flight->length_ns >= length)) {
    return 0;
  }
  set_sequence(&flight->serial, 0);
  return flight;
}

static __always_inline void close_flight(struct cw_bank* bank, struct cw_flight* flight) {
  set_sequence(&flight->serial, bank->flights_taken + 1);
  advance_sequence(&bank->flights_taken);
}

static __always_inline void clear_flight(struct cw_flight* flight) {
  flight->part_count = 0;
  flight->has_more_parts = false;
  flight->stack_depth = 0;
  flight->stack_samples = 0;
}

__noinline int cw_add_part(struct cw_flight* flight, const struct cw_culprit* culprit, __u64 ns) {
  if (!flight || !culprit || !ns) {
    return 0;
  }
  __u64 count = flight->part_count;
  struct cw_flight_part* last = &flight->parts[(count - 1) % CW_FLIGHT_PARTS];
  bool is_same = !((last->culprit.pid ^ culprit->pid) | (last->culprit.cause ^ culprit->cause) |
                   (last->culprit.detail ^ culprit->detail) | (last->culprit.slot ^ culprit->slot));
  __u64 least = culprit->cause == CW_CAUSE_TASK ? LEAST_TASK_PART_NS : LEAST_INTERRUPT_PART_NS;
  if (count && is_same) {
    last->culprit = *culprit;  // a process may have taken another name
    last->ns += ns;
  } else if (count && ns < least && ns * 16 < flight->length_ns) {
    last->ns += ns;
  } else if (count < CW_FLIGHT_PARTS) {
    flight->parts[count % CW_FLIGHT_PARTS] = (struct cw_flight_part){*culprit, ns};
    flight->part_count = count + 1;
  } else {
    flight->has_more_parts = true;
    last->ns += ns;
  }
  return 0;
}

// Of the task that runs now, from the BPF program outwards. Returns the depth.
static __always_inline __u8 take_stack(__u64* stack) {
  long bytes =
      bpf_get_task_stack(bpf_get_current_task_btf(), stack, CW_STACK_DEPTH * sizeof(*stack), 0);
  return bytes > 0 ? bytes / sizeof(*stack) : 0;
}
