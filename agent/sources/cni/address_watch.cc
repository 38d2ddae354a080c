#include "agent/sources/cni/address_watch.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/cni/address_range.h"
#include "agent/sources/cni/cni_reader.h"

namespace cpuwarden {

void AddressWatch::replace_sandboxes(const std::string& uid, const PodCgroup* pod) {
  if (auto known = ids_by_pod_.extract(uid)) {
    std::ranges::for_each(known.mapped(), [&](const std::string& id) { live_ids_.erase(id); });
  }
  if (pod != nullptr) {
    for (const auto& [id, container] : pod->containers) {
      ids_by_pod_[uid].insert(id);
      live_ids_.insert(id);
    }
  }
}

void AddressWatch::follow_sandboxes(const Snapshot& snapshot) {
  if (snapshot.has_all_pods) {
    ids_by_pod_.clear();
    live_ids_.clear();
    for (const auto& [uid, pod] : snapshot.cgroups) {
      replace_sandboxes(uid, &pod);
    }
    has_pod_changed_ = false;
    return;
  }
  for (const std::string& uid : snapshot.reread_pods) {
    replace_sandboxes(uid, find_in(snapshot.cgroups, uid));
    has_pod_changed_ = true;
  }
}

bool AddressWatch::has_changed(const Snapshot& snapshot) {
  if (!snapshot.sources.ok(Source::kCni)) {
    return false;
  }
  follow_sandboxes(snapshot);
  if (snapshot.depth == Depth::kChanges || !std::exchange(has_pod_changed_, false)) {
    return false;
  }
  auto earlier = std::exchange(ids_by_address_, {});
  bool differs = false;
  for (const auto& [network, state] : snapshot.cni.networks) {
    const std::string folder = fmt::format("{}/{}/", folder_, network);
    auto& ids = ids_by_address_[network];
    auto& known = earlier[network];
    std::set<std::pair<std::string, std::string>> unmatched;
    std::ignore = walk_folder(folder, [&](const FolderEntry& entry) {
      if (auto seen = known.extract(entry.name); seen && live_ids_.contains(seen.mapped())) {
        ids.insert(std::move(seen));
      } else if (parse_address(entry.name) &&
                 ids.size() + unmatched.size() < CniReader::kMostAddressFiles) {
        const std::string text = read_value(folder + entry.name).value_or("");
        std::string id = text.substr(0, text.find_first_of("\r\n"));
        if (live_ids_.contains(id)) {
          ids.emplace(entry.name, std::move(id));
        } else if (CniReader::is_sandbox_id(id)) {
          unmatched.emplace(entry.name, std::move(id));
        }
      }
    });
    for (const HeldAddress& held : state.unmatched) {
      differs = differs ||
                (!held.sandbox_id.empty() && unmatched.erase({held.address, held.sandbox_id}) == 0);
    }
    differs = differs || !unmatched.empty();
  }
  return differs;
}

}  // namespace cpuwarden
