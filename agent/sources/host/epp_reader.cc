#include "agent/sources/host/epp_reader.h"

#include <cerrno>

#include "agent/base/lookup.h"
#include "agent/node/derive/ownership.h"
#include "agent/node/derive/wanted_epp.h"
#include "agent/sources/host/cpufreq.h"

namespace cpuwarden {
namespace {

std::string owner_of(int cpu, const Snapshot& snapshot) {
  const CpuHolder* holder = find_in(snapshot.ownership.cpus, cpu);
  return holder != nullptr && holder->pool == Pool::kExclusive ? holder->pod_uid : "";
}

}  // namespace

CpuSet EppReader::with_new_owner(const Snapshot& snapshot) const {
  CpuSet cpus;
  for (const int cpu : snapshot.topology.online) {
    const Reading* last = find_in(readings_, cpu);
    if (last == nullptr || last->owner != owner_of(cpu, snapshot)) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

bool EppReader::needs_rereading(int cpu, const Snapshot& snapshot) const {
  const Instant now = snapshot.now.monotonic;
  const Reading last = value_in(readings_, cpu);
  const EppHistory past = value_in(snapshot.epp_history, cpu);
  const CpuFreq* known = find_in(snapshot.cpufreq, cpu);
  const Duration sweep = sweep_exclusive_.value_or(epp_is_declared(snapshot) ? 5min : 0min);
  const bool just_written = past.written_at && now - *past.written_at <= kAfterWriteSpan;
  return known == nullptr || !last.error.empty() ||
         (just_written && now - last.at >= kAfterWriteInterval) ||
         (sweep > Duration::zero() && now - last.at >= sweep) ||
         (past.refusal && read_governor(paths_, cpu) != known->governor);
}

CpuSet EppReader::due_in_sweep(const Snapshot& snapshot) const {
  const CpuSet& online = snapshot.topology.online;
  const CpuSet quiet = quiet_cpus(snapshot) & online;
  CpuSet cpus = with_new_owner(snapshot) | (online - quiet);
  for (const int cpu : quiet) {
    if (needs_rereading(cpu, snapshot)) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

void EppReader::read(const CpuSet& cpus, Snapshot& snapshot) {
  const CpuSet& online = snapshot.topology.online;
  const auto is_offline = [&](const auto& entry) { return !online.contains(entry.first); };
  std::erase_if(readings_, is_offline);
  std::erase_if(snapshot.cpufreq, is_offline);

  for (const int cpu : cpus& online) {
    if (value_in(readings_, cpu).at == snapshot.now.monotonic) {
      continue;
    }
    Reading& reading = readings_[cpu] = {snapshot.now.monotonic, owner_of(cpu, snapshot), {}};
    if (auto frequency = read_cpufreq(paths_, cpu)) {
      frequency->read_at = reading.at;
      snapshot.cpufreq[cpu] = std::move(*frequency);
    } else if (frequency.error().code == ENOENT) {
      snapshot.cpufreq.erase(cpu);
    } else {
      reading.error = frequency.error().message;
    }
  }

  SourceStatus& status = snapshot.sources[Source::kCpufreq];
  status = snapshot.cpufreq.empty()
               ? SourceStatus::absent("no CPU has an EPP file, as is usual in virtual machines")
               : SourceStatus::ok();
  for (const auto& [cpu, reading] : readings_) {
    if (!reading.error.empty()) {
      status = SourceStatus::error(reading.error);
    }
  }
}

}  // namespace cpuwarden
