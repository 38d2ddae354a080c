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
    std::memcpy(&copy, &shared, offsetof(cw_recorder, clock_offset_ns));
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (sequence % 2 == 0 && __atomic_load_n(&shared.sequence, __ATOMIC_RELAXED) == sequence) {
      return true;
    }
  }
  return false;
}

bool is_owner_kept_off(const cw_recorder& recorder) {
  return recorder.started_for_ns == recorder.watch.since_ns && recorder.inbox.migrated_ns == 0 &&
         (recorder.owner_state == CW_OWNER_WAITING || recorder.owner_state == CW_OWNER_THROTTLED);
}

bool continues_last_stall(const cw_recorder& recorder) {
  return recorder.segment_start_ns <= recorder.joins_until_ns;
}

// The kernel program counts a stall when the next one begins, which on a tickless CPU may be never.
bool has_last_stall_ended(const cw_recorder& recorder, std::uint64_t now_ns) {
  const bool is_absent = is_owner_kept_off(recorder) || recorder.level != CW_LEVEL_TASK;
  return recorder.last_stall.length_ns > 0 &&
         (!continues_last_stall(recorder) ||
          (!is_absent && now_ns > recorder.joins_until_ns + kSettledNs));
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

cw_stall ongoing_stall(const cw_recorder& recorder, std::uint64_t now_ns) {
  cw_stall stall{.start_ns = recorder.segment_start_ns, .culprit = recorder.levels[CW_LEVEL_TASK]};
  if (continues_last_stall(recorder)) {
    stall.start_ns = recorder.last_stall.start_ns;
    if (recorder.largest_part_ns > now_ns - recorder.segment_start_ns) {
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
  cw_recorder fresh;  // NOLINT(*-member-init): the part that is used is copied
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
  if (is_owner_kept_off(fresh) &&
      ongoing_stall(fresh, now_ns).length_ns >= fresh.watch.threshold_ns) {
    growth.ongoing = ongoing_stall(fresh, now_ns);
    growth.unbooked = Duration(now_ns - fresh.segment_start_ns);
  }
  std::memcpy(before_.get(), &fresh, offsetof(cw_recorder, clock_offset_ns));
  return growth;
}

}  // namespace cpuwarden
