#include "agent/sources/cgroups/cgroup_tree.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/lookup.h"
#include "agent/io/file.h"
#include "bpf/contract.h"

namespace cpuwarden {
namespace {

// A container can nest cgroups without end. Time in deeper ones counts as unknown.
constexpr int kMostDepth = 32;
constexpr std::size_t kMostChangedKeys = 4096;

// Whether the tree holds its children.
bool is_followed(const CgroupNode& node) {
  return std::ranges::count(node.path, '/') < kMostDepth &&
         (!node.in_unified || node.place.role == CgroupRole::kHost);
}

bool describes_pod(const CgroupNode& node) {
  const CgroupRole role = node.place.role;
  return role == CgroupRole::kPod || role == CgroupRole::kContainer || role == CgroupRole::kKata;
}

}  // namespace

void CgroupTree::scan() {
  failure_.reset();
  outside_failure_.reset();
  const auto layout = detect_cgroup_layout(root_);
  if (layout.value_or(CgroupLayout{}) != layout_) {
    reset(layout.value_or(CgroupLayout{}));
  }
  if (!layout) {
    failure_ = layout.error();
  }
  for (const auto& root : roots_) {
    list(*root, Reach::kAll);
  }
}

void CgroupTree::apply(const CgroupEvents& news) {
  std::set<CgroupKey> folders = std::exchange(list_again_, {});
  if (news.everything || failure_) {
    scan();
  }
  std::set<CgroupKey> removed;
  for (const CgroupEvent& event : news.events) {
    if (event.is_removal) {
      removed.insert(event.cgroup);
      if (!drop_if_gone(event)) {
        list_again_.insert(event.parent);
      }
    }
  }
  const auto is_missing = [&](const CgroupEvent& event) {
    return !removed.contains(event.cgroup) && !nodes_.contains(event.cgroup) &&
           nodes_.contains(event.parent);
  };
  for (const CgroupEvent& event : news.events) {
    if (!is_missing(event)) {
      continue;
    }
    // A cgroup that is wrongly believed in only keeps its pod alive, until the next scan.
    if (CgroupNode& parent = *nodes_.at(event.parent);
        event.name.empty() || parent.children.contains(event.name)) {
      folders.insert(event.parent);
    } else if (is_followed(parent)) {
      add_child(parent, event.name, event.cgroup);
    }
  }
  for (const CgroupKey folder : folders) {
    if (CgroupNode* node = value_in(nodes_, folder)) {
      list(*node, Reach::kNone);
    }
  }
  // The kernel announces a cgroup just before it can be listed.
  for (const CgroupEvent& event : news.events) {
    if (is_missing(event) && is_followed(*nodes_.at(event.parent))) {
      list_again_.insert(event.parent);
    }
  }
}

bool CgroupTree::awaits_a_pod() const {
  return std::ranges::any_of(list_again_, [&](CgroupKey folder) {
    const CgroupNode* node = value_in(nodes_, folder);
    return node != nullptr && node->is_in_kubepods();
  });
}

// A pod's removal allows a write, so neither an event nor a listing alone is believed.
bool CgroupTree::exists_still(const CgroupNode& node) const {
  const auto info = file_info(folder_of(node));
  return info && key_of(info->inode, node.in_unified) == node.key;
}

// False if the cgroup is still in the tree.
bool CgroupTree::drop_if_gone(const CgroupEvent& removal) {
  const CgroupNode* node = value_in(nodes_, removal.cgroup);
  CgroupNode* parent = value_in(nodes_, removal.parent);
  if (node == nullptr || parent == nullptr) {
    return node == nullptr;
  }
  const auto child = parent->children.find(node->name());
  // No write rests on the removal of one of the host's own cgroups, so its event is enough.
  const auto is_gone = [&] {
    const auto info = file_info(folder_of(*node));
    return !info && info.error().code == ENOENT;
  };
  if (child == parent->children.end() || child->second.get() != node ||
      ((node->is_in_kubepods() || !node->children.empty()) && !is_gone())) {
    list(*parent, Reach::kNone);
    return !nodes_.contains(removal.cgroup);
  }
  forget(*node);
  parent->children.erase(child);
  return true;
}

SourceStatus CgroupTree::status() const {
  if (failure_) {
    return SourceStatus::from(*failure_);
  }
  if (kubepods_count_ > 0) {
    const char* v1 = layout_.unified.empty() ? "cgroup v1" : "cgroup hybrid";
    return SourceStatus::ok(layout_.v1 ? v1 : "cgroup v2");
  }
  if (outside_failure_) {
    return SourceStatus::error(outside_failure_->message);
  }
  return SourceStatus::absent(fmt::format("no kubepods cgroup is under {}", layout_.cpuset));
}

void CgroupTree::reset(const CgroupLayout& layout) {
  for (const auto& root : roots_) {
    forget(*root);
  }
  roots_.clear();
  layout_ = layout;
  for (const bool in_unified : {false, true}) {
    auto root = std::make_unique<CgroupNode>(CgroupNode{.in_unified = in_unified});
    if (const auto info = file_info(folder_of(*root))) {
      root->key = key_of(info->inode, in_unified);
      nodes_[root->key] = root.get();
      roots_.push_back(std::move(root));
    }
  }
}

void CgroupTree::list(CgroupNode& node, Reach reach) {
  if (!is_followed(node)) {
    return;
  }
  const auto entries = list_folder(folder_of(node), Listing::kFolders);
  if (!entries) {
    note_failure(node, entries.error());
    return;
  }
  for (auto child = node.children.begin(); child != node.children.end();) {
    const auto entry = std::ranges::lower_bound(*entries, child->first, {}, &FolderEntry::name);
    const bool is_listed = entry != entries->end() && entry->name == child->first &&
                           key_of(entry->inode, node.in_unified) == child->second->key;
    if (is_listed || exists_still(*child->second)) {
      ++child;
    } else {
      forget(*child->second);
      child = node.children.erase(child);
    }
  }
  for (const FolderEntry& entry : *entries) {
    if (const auto* known = find_in(node.children, entry.name); known == nullptr) {
      list(add_child(node, entry.name, key_of(entry.inode, node.in_unified)), Reach::kAll);
    } else if (reach == Reach::kAll && !is_as_known(**known)) {
      list(**known, reach);
    }
  }
}

// A cgroup's link count tells how many children it has, at a fraction of the cost of listing its
// dozens of files. A copy's file system may not keep one. The folders that hold pods are always
// listed, since one changed pod would have all before it looked at twice.
bool CgroupTree::is_as_known(const CgroupNode& node) const {
  struct stat info{};
  return layout_.live && node.place.role != CgroupRole::kKubepods &&
         stat(folder_of(node).c_str(), &info) == 0 &&
         key_of(info.st_ino, node.in_unified) == node.key &&
         info.st_nlink == node.children.size() + 2 &&
         std::ranges::all_of(node.children,
                             [&](const auto& child) { return is_as_known(*child.second); });
}

CgroupNode& CgroupTree::add_child(CgroupNode& parent, const std::string& name, CgroupKey key) {
  auto made =
      std::make_unique<CgroupNode>(CgroupNode{.key = key,
                                              .path = fmt::format("{}/{}", parent.path, name),
                                              .place = place_of_child(parent.place, name),
                                              .in_unified = parent.in_unified});
  CgroupNode* child = made.get();
  parent.children[child->name()] = std::move(made);
  if (child->in_unified && child->place.role != CgroupRole::kHost) {
    // A pod's tasks are found in the cpuset hierarchy, so its cgroup in this one need not be
    // walked.
    child->place = {.role = CgroupRole::kInsidePod};
  }
  nodes_[child->key] = child;
  kubepods_count_ += child->place.role == CgroupRole::kKubepods ? 1 : 0;
  if (describes_pod(*child)) {
    pods_.insert(child);
  }
  note_change(*child);
  return *child;
}

void CgroupTree::note_change(const CgroupNode& node) {
  if (const std::string& uid = node.place.account.pod_uid; !uid.empty()) {
    changed_pods_.insert(uid);
  }
  if (changed_keys_ && changed_keys_->size() < kMostChangedKeys) {
    changed_keys_->push_back(node.key);
  } else {
    changed_keys_.reset();
  }
}

void CgroupTree::forget(const CgroupNode& node) {
  for (const auto& [name, child] : node.children) {
    forget(*child);
  }
  if (value_in(nodes_, node.key) == &node) {
    // A renamed v1 cgroup may already have a new node under this key.
    nodes_.erase(node.key);
  }
  kubepods_count_ -= node.place.role == CgroupRole::kKubepods ? 1 : 0;
  const PodNodes pod = nodes_of(node.place.account.pod_uid);
  if (const auto listed = std::ranges::find(pod, &node); listed != pod.end()) {
    pods_.erase(listed);
  }
  note_change(node);
}

void CgroupTree::note_failure(const CgroupNode& node, const Error& error) {
  const bool vanished = error.code == ENOENT || error.code == ENODEV;
  if (vanished || node.in_unified || node.place.role == CgroupRole::kInsidePod) {
    return;
  }
  const bool outside = node.place.role == CgroupRole::kHost && !node.path.empty();
  (outside ? outside_failure_ : failure_) = error;
}

std::string CgroupTree::folder_of(const CgroupNode& node) const {
  return (node.in_unified ? layout_.unified : layout_.cpuset) + node.path;
}

CgroupKey CgroupTree::key_of(std::uint64_t inode, bool in_unified) const {
  return layout_.v1 && !in_unified ? inode | CW_KEY_V1 : inode;
}

}  // namespace cpuwarden
