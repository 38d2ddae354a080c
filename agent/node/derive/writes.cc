#include "agent/node/derive/writes.h"

#include <set>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

void forget_writes_to_gone_cgroups(Snapshot& snapshot) {
  if (snapshot.writes.cgroups.empty()) {
    return;
  }
  std::set<std::string_view> present;
  for (const auto& [uid, pod] : snapshot.cgroups) {
    present.insert(uid);
    for (const auto& [id, container] : pod.containers) {
      present.insert(id);
    }
  }
  std::erase_if(snapshot.writes.cgroups,
                [&](const auto& entry) { return !present.contains(entry.first.first); });
}

}  // namespace cpuwarden
