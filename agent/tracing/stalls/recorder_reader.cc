#include "agent/tracing/stalls/recorder_reader.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <span>

#include "agent/node/state/stall.h"

namespace cpuwarden {
namespace {

constexpr int kCopyAttempts = 256;
// After this long, nothing can join the last stall any more.
constexpr std::uint64_t kSettledNs = 1'000'000;

static_assert(std::ranges::equal(kStallBounds,
                                 std::array<std::int64_t, CW_STALL_BUCKETS - 1> CW_STALL_BOUNDS_NS,
                                 {}, &Duration::count));

bool copy_whole(const cw_recorder& shared, cw_recorder& copy) {
  for (int attempt = 0; attempt < kCopyAttempts; ++attempt) {
    const std::uint32_t sequence = __atomic_load_n(&shared.sequence, __ATOMIC_ACQUIRE);
    std::memcpy(&copy, &shared, sizeof(copy));
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (sequence % 2 == 0 && __atomic_load_n(&shared.sequence, __ATOMIC_RELAXED) == sequence) {
      return true;
    }
  }
  return false;
}

// Since when the owner has been losing time that is not booked yet. Unset if it is not kept off.
std::optional<std::uint64_t> unbooked_since(const cw_recorder& recorder) {
  if (recorder.started_for_ns != recorder.watch.since_ns || recorder.demand.since_ns == 0 ||
      cw_owner_has_the_cpu(&recorder) != 0) {
    return std::nullopt;
  }
  return std::max(recorder.demand.since_ns, recorder.settled_ns);
}

// The kernel program counts a stall when the next one begins, which on a tickless CPU may be never.
bool has_last_stall_ended(const cw_recorder& recorder, std::uint64_t now_ns) {
  const std::uint64_t next_loss = unbooked_since(recorder).value_or(
      recorder.level != CW_LEVEL_TASK ||
              (recorder.in_memory_work != 0 && cw_owner_has_the_cpu(&recorder) != 0)
          ? recorder.segment_start_ns
          : now_ns - kSettledNs);
  return recorder.last_stall.length_ns > 0 && next_loss > recorder.joins_until_ns;
}

void count_stall(const cw_stall& stall, std::uint64_t threshold_ns, cw_stall_totals& totals) {
  ++totals.stalls[stall.culprit.cause % CW_CAUSES];
  ++totals.buckets[std::ranges::lower_bound(kStallBounds, Duration(stall.length_ns)) -
                   kStallBounds.begin()];
  totals.long_stalls += stall.length_ns >= threshold_ns ? 1 : 0;
}

// Every field is a counter, so they are all handled alike.
cw_stall_totals advance(cw_stall_totals& reported, const cw_stall_totals& totals) {
  using Counters = std::array<std::uint64_t, sizeof(cw_stall_totals) / sizeof(std::uint64_t)>;
  auto highest = std::bit_cast<Counters>(reported);
  auto growth = std::bit_cast<Counters>(totals);
  for (std::size_t i = 0; i < growth.size(); ++i) {
    growth.at(i) -= std::min(growth.at(i), highest.at(i));
    highest.at(i) += growth.at(i);
  }
  reported = std::bit_cast<cw_stall_totals>(highest);
  return std::bit_cast<cw_stall_totals>(growth);
}

cw_stall ongoing_stall(const cw_recorder& recorder, std::uint64_t since_ns, std::uint64_t now_ns) {
  cw_stall stall{.start_ns = since_ns, .culprit = recorder.levels[CW_LEVEL_TASK]};
  if (recorder.demand.limit != CW_THROTTLE_NONE) {
    stall.culprit = {.detail = recorder.demand.limit, .cause = CW_CAUSE_THROTTLE};
  }
  if (since_ns <= recorder.joins_until_ns) {
    stall.start_ns = recorder.last_stall.start_ns;
    if (recorder.largest_part_ns > now_ns - since_ns) {
      stall.culprit = recorder.last_stall.culprit;
    }
  }
  stall.length_ns = now_ns - stall.start_ns;
  return stall;
}

}  // namespace

RecorderReader::RecorderReader(const cw_recorder& shared) : shared_(shared) {
  copy_whole(shared_, *before_);
  reported_ = before_->totals;
  bursts_until_ns_ = before_->faults.sampled_ns;
  if (before_->last_stall.length_ns > 0) {
    count_stall(before_->last_stall, before_->watch.threshold_ns, reported_);
    reported_until_ns_ = before_->last_stall.start_ns;
  }
}

void RecorderReader::add_new_rows(const cw_recorder& fresh, RecorderGrowth& growth) const {
  for (std::size_t table = 0; table < std::size(fresh.culprits); ++table) {
    for (std::size_t index = 0; index < CW_CULPRIT_ROWS; ++index) {
      cw_culprit_row row = fresh.culprits[table][index];
      const cw_culprit_row& old = before_->culprits[table][index];
      if (old.period == row.period && old.total_ns <= row.total_ns &&
          std::memcmp(&old.culprit, &row.culprit, sizeof(row.culprit)) == 0) {
        row.total_ns -= old.total_ns;
        row.stalls -= std::min(row.stalls, old.stalls);
      }
      if (row.total_ns > 0) {
        growth.culprits.push_back(row);
      }
    }
    const cw_long_stalls& kept = fresh.long_stalls[table];
    for (const cw_stall& stall :
         std::span(kept.stalls).first(std::min<std::size_t>(kept.count, CW_STALLS_IN_A_PERIOD))) {
      if (stall.start_ns > reported_until_ns_) {
        growth.stalls.push_back(stall);
      }
    }
  }
}

std::optional<RecorderGrowth> RecorderReader::read(Instant now) {
  cw_recorder fresh;  // NOLINT(*-member-init): it is copied over
  if (!copy_whole(shared_, fresh)) {
    return std::nullopt;
  }
  const auto now_ns =
      std::max<std::uint64_t>(now.time_since_epoch().count(), fresh.segment_start_ns);
  RecorderGrowth growth;
  add_new_rows(fresh, growth);
  cw_stall_totals totals = fresh.totals;
  if (const cw_stall& last = fresh.last_stall; has_last_stall_ended(fresh, now_ns)) {
    count_stall(last, fresh.watch.threshold_ns, totals);
    if (last.length_ns >= fresh.watch.threshold_ns && last.start_ns > reported_until_ns_) {
      growth.stalls.push_back(last);
    }
  }
  growth.totals = advance(reported_, totals);
  std::ranges::sort(growth.stalls, {}, &cw_stall::start_ns);
  if (!growth.stalls.empty()) {
    reported_until_ns_ = growth.stalls.back().start_ns;
  }
  const std::uint64_t bursts_from_ns = bursts_until_ns_;
  for (const cw_fault_burst& burst : fresh.faults.bursts) {
    if (burst.start_ns > bursts_from_ns && burst.end_ns - burst.start_ns >= CW_LONG_NS &&
        burst.end_ns + (2 * std::uint64_t{CW_LONG_NS}) < now_ns) {
      growth.bursts.push_back(burst);
      bursts_until_ns_ = std::max<std::uint64_t>(bursts_until_ns_, burst.start_ns);
    }
  }
  if (const auto since = unbooked_since(fresh);
      since && *since <= now_ns &&
      ongoing_stall(fresh, *since, now_ns).length_ns >= fresh.watch.threshold_ns) {
    growth.ongoing = ongoing_stall(fresh, *since, now_ns);
    growth.unbooked = Duration(now_ns - *since);
  }
  *before_ = fresh;
  return growth;
}

}  // namespace cpuwarden
