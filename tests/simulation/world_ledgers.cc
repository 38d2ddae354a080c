// How each keeper of CPUs saves its ledger.
#include <fcntl.h>
#include <sys/stat.h>

#include "agent/base/lookup.h"
#include "agent/findings/finding.h"
#include "agent/io/json_writer.h"
#include "tests/simulation/world.h"

namespace cpuwarden::test {

std::string_view World::ledger_name() const {
  return std::to_array<std::string_view>({"kubelet_cpu", "dra_cpu", "nri", "koordinator_cpu"})
      .at(std::to_underlying(keeper));
}

CpusByPod World::ledger_by_name() const {
  CpusByPod named;
  for (const SimulatedPod& pod : pods) {
    if (const CpuSet* held = find_in(ledger, pod.spec.uid)) {
      named[pod.spec.name.name] = *held;
    }
  }
  return named;
}

void World::save_file(const std::string& name, std::string text, bool may_tear) {
  text.resize(may_tear && now < torn_until ? random.below(std::ssize(text)) : text.size());
  const std::string path = files.write(name, text);
  const timespec time{now.time_since_epoch() / 1s, (now.time_since_epoch() % 1s).count()};
  utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), 0);
}

void World::save_kubelet_checkpoint() {
  JsonObject entries;
  for (const auto& [uid, held] : ledger) {
    entries.object(uid, JsonObject().text("app", held.str()));
  }
  save_file("var/lib/kubelet/cpu_manager_state",
            JsonObject()
                .text("policyName", "static")
                .text("defaultCpuSet", unassigned().str())
                .object("entries", entries)
                .number("checksum", 0)
                .str(),
            /*may_tear=*/true);
}

void World::save_dra_files() {
  const CpusByPod claims = ledger_by_name();
  for (const auto& [pod, held] : cdi_files_) {
    if (!claims.contains(pod)) {
      files.remove(cdi_path(pod));
    }
  }
  for (const auto& [pod, held] : claims) {
    if (!cdi_files_.contains(pod)) {
      save_file(cdi_path(pod), cdi_spec(pod, held), /*may_tear=*/false);
    }
  }
  cdi_files_ = claims;
  save_file(kDraCheckpointPath, dra_checkpoint(claims), /*may_tear=*/true);
}

void World::save_nri_cache() {
  std::vector<NriPod> granted;
  for (const auto& [pod, held] : ledger_by_name()) {
    granted.push_back({.name = pod, .cpuset = held, .exclusive = held});
  }
  save_file(kNriCachePath, nri_cache("topology-aware", granted), /*may_tear=*/true);
}

void World::save_annotations() {
  for (SimulatedPod& pod : pods) {
    pod.spec.annotations.clear();
    if (const CpuSet* held = find_in(ledger, pod.spec.uid)) {
      pod.spec.annotations.emplace(kKoordinatorCpusAnnotation,
                                   JsonObject().text("cpuset", held->str()).str());
    }
  }
  if (listener != nullptr) {
    listener->pods_changed();
  }
}

}  // namespace cpuwarden::test
