#include "agent/tracing/affinity_reader.h"

#include <cstring>

namespace cpuwarden {
namespace {

// Over a shorter time, a thread that woke twice would pass for busy.
constexpr Duration kLeastInterval = 2s;

template <typename Record>
Record take(std::string_view& bytes) {
  Record record{};
  const std::size_t size = std::min(sizeof(record), bytes.size());
  std::memcpy(&record, bytes.data(), size);
  bytes.remove_prefix(size);
  return record;
}

CpuSet cpus_in(const cw_mask& mask, int possible) {
  CpuSet cpus;
  for (int cpu = 0; cpu < possible; ++cpu) {
    if (((mask.words[cpu / 64] >> (cpu % 64U)) & 1U) != 0) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

}  // namespace

const AffinityState& AffinityReader::read(Instant now) {
  if (now - read_at_ < kLeastInterval) {
    return state_;
  }
  const Duration span = now - std::exchange(read_at_, now);
  const int possible = static_cast<int>(programs_.banks().size());
  const auto samples = possible <= 64 * CW_MASK_WORDS
                           ? programs_.thread_samples()
                           : fail("masks of over {} CPUs are not read", 64 * CW_MASK_WORDS);
  state_ = {.threads_unseen_because = samples ? "" : samples.error().message};
  const auto earlier = std::exchange(busy_ns_, {});
  std::unordered_map<std::uint32_t, std::optional<std::uint64_t>> hashes;  // unset if they differ
  for (std::string_view bytes = samples ? std::string_view(*samples) : ""; !bytes.empty();) {
    const auto sample = take<cw_thread_sample>(bytes);
    ContainerThreads& threads = state_.threads[slots_.account_of(sample.slot).container_id];
    if (sample.is_entry != 0) {
      threads.mask = cpus_in(take<cw_mask>(bytes), possible);
      threads.parents_mask = cpus_in(take<cw_mask>(bytes), possible);
    }
    auto& hash = hashes.try_emplace(sample.slot, sample.mask_hash).first->second;
    if (hash != sample.mask_hash) {
      hash.reset();
      threads.mask = {};
    }
    busy_ns_[sample.tid] = sample.busy_ns;
    if (const auto before = earlier.find(sample.tid);
        before != earlier.end() && Duration(sample.busy_ns - before->second) > span / 2) {
      const int cpu = static_cast<int>(sample.cpu) % possible;
      threads.busy_cpus.add(cpu);
      threads.movable_busy[cpu] += sample.allowed_cpus > 1 ? 1 : 0;
    }
  }
  return state_;
}

}  // namespace cpuwarden
