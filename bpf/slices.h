// Each CPU's memory of who ran on it.
//
// The first ring has the last 256 slices, which on a busy CPU are over in a millisecond. The other
// two have only the slices that held an instant of a grid, so they reach back at least 134 ms and
// 8.6 s. No task can time itself by a grid of powers of two, so they favour none.
#pragma once

#include "contract.h"
#include "kernel.h"

#define FINE_GRID_SHIFT 19
#define COARSE_GRID_SHIFT 25

// A slice that was never written starts at zero, and its slot is the unknown one.
static __always_inline struct cw_slice* slice_at(struct cw_slice_ring* ring, __u64 back) {
  return &ring->slices[(ring->newest - back) % CW_SLICES];
}

static __always_inline void add_slice(struct cw_slice_ring* ring, struct cw_slice slice) {
  struct cw_slice* last = slice_at(ring, 0);
  if (last->slot != slice.slot || last->process != slice.process) {
    ring->slices[++ring->newest % CW_SLICES] = slice;
  }
}

static __always_inline void add_to_grid(struct cw_slice_ring* ring, struct cw_slice slice,
                                        __u64 end, __u32 shift) {
  slice.start = ((slice.start >> shift) + 1) << shift;
  if (slice.start <= end) {
    add_slice(ring, slice);
  }
}

// Ends the open slice, and begins one for the task that the bank describes.
static __always_inline void begin_slice(struct cw_bank* bank, struct task_struct* task,
                                        __u64 clock) {
  struct cw_slice* open = slice_at(&bank->rings[0], 0);
  if (RARELY((open->start ^ clock) >> FINE_GRID_SHIFT)) {
    add_to_grid(&bank->rings[1], *open, clock, FINE_GRID_SHIFT);
    add_to_grid(&bank->rings[2], *open, clock, COARSE_GRID_SHIFT);
  }
  add_slice(&bank->rings[0], (struct cw_slice){.start = clock,
                                               .slot = bank->running_slot,
                                               .pod = bank->running_pod,
                                               .process = (2 * task->tgid) + is_realtime(task)});
}

// How many slices back the instant lies. CW_SLICES if the ring has forgotten it.
__noinline int cw_find_slice(struct cw_slice_ring* ring, __u64 instant) {
  if (!ring) {
    return CW_SLICES;
  }
  // Most waits are short, and the older slices are not in the cache.
  __u64 back = 0;
  if (slice_at(ring, 3)->start > instant) {
#pragma unroll
    for (__u64 step = CW_SLICES / 2; step > 2; step /= 2) {
      back += step * is_below(instant, slice_at(ring, back + step - 1)->start);
    }
  }
  back += 2 * is_below(instant, slice_at(ring, back + 1)->start);
  back += is_below(instant, slice_at(ring, back)->start);
  return (int)(back + is_below(instant, slice_at(ring, back)->start));
}
