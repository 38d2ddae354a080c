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
    list(*root, true, 0);
  }
}

void CgroupTree::relist(CgroupKey folder) {
  if (CgroupNode* node = value_in(nodes_, folder)) {
    list(*node, false, static_cast<int>(std::ranges::count(node->path, '/')));
  }
}

SourceStatus CgroupTree::status() const {
  if (failure_) {
    return SourceStatus::from(*failure_);
  }
  if (kubepods_count_ > 0) {
    const char* version = layout_.unified.empty() ? "v1" : "hybrid";
    return SourceStatus::ok(fmt::format("cgroup {}", layout_.v1 ? version : "v2"));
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

void CgroupTree::list(CgroupNode& node, bool deep, int depth) {
  if (depth >= kMostDepth || (node.in_unified && node.place.role != CgroupRole::kHost)) {
    return;
  }
  const auto entries = list_folder(folder_of(node), Listing::kFolders);
  if (!entries) {
    note_failure(node, entries.error());
    return;
  }
  for (auto child = node.children.begin(); child != node.children.end();) {
    const auto entry = std::ranges::lower_bound(*entries, child->first, {}, &FolderEntry::name);
    bool remains = entry != entries->end() && entry->name == child->first &&
                   key_of(entry->inode, node.in_unified) == child->second->key;
    if (!remains) {  // a pod's removal allows a write, so a second look must confirm it
      const auto info = file_info(folder_of(*child->second));
      remains = info && key_of(info->inode, node.in_unified) == child->second->key;
    }
    if (remains) {
      ++child;
    } else {
      forget(*child->second);
      child = node.children.erase(child);
    }
  }
  for (const FolderEntry& entry : *entries) {
    if (const auto* known = find_in(node.children, entry.name); known == nullptr) {
      add_child(node, entry.name, entry.inode, depth);
    } else if (deep && !is_as_known(**known)) {
      list(**known, true, depth + 1);
    }
  }
}

// A cgroup's link count tells how many children it has, at a fraction of the cost of listing its
// dozens of files. A copy's file system may not keep one.
bool CgroupTree::is_as_known(const CgroupNode& node) const {
  struct stat info{};
  return layout_.live && stat(folder_of(node).c_str(), &info) == 0 &&
         key_of(info.st_ino, node.in_unified) == node.key &&
         info.st_nlink == node.children.size() + 2 &&
         std::ranges::all_of(node.children,
                             [&](const auto& child) { return is_as_known(*child.second); });
}

void CgroupTree::add_child(CgroupNode& parent, const std::string& name, std::uint64_t inode,
                           int depth) {
  auto& child = parent.children[name] =
      std::make_unique<CgroupNode>(CgroupNode{.key = key_of(inode, parent.in_unified),
                                              .path = parent.path + "/" + name,
                                              .place = place_of_child(parent.place, name),
                                              .in_unified = parent.in_unified});
  if (child->in_unified && child->place.role != CgroupRole::kHost) {
    // A pod's tasks are found in the cpuset hierarchy, so its cgroup in this one need not be
    // walked.
    child->place = {.role = CgroupRole::kInsidePod};
  }
  nodes_[child->key] = child.get();
  kubepods_count_ += child->place.role == CgroupRole::kKubepods ? 1 : 0;
  const std::string& uid = child->place.account.pod_uid;
  if (describes_pod(*child)) {
    pods_[uid].insert(child.get());
  }
  if (!uid.empty()) {
    changed_pods_.insert(uid);
  }
  ++generation_;
  list(*child, true, depth + 1);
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
  const std::string& uid = node.place.account.pod_uid;
  if (auto* pod = find_in(pods_, uid); pod != nullptr && pod->erase(&node) > 0 && pod->empty()) {
    pods_.erase(uid);
  }
  if (!uid.empty()) {
    changed_pods_.insert(uid);
  }
  ++generation_;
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
