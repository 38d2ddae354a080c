#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/base/source_status.h"
#include "agent/sources/cgroups/cgroup_layout.h"
#include "agent/sources/cgroups/cgroup_place.h"

namespace cpuwarden {

// The id under which the kernel programs know a cgroup; see bpf/contract.h.
using CgroupKey = std::uint64_t;

struct CgroupNode {
  CgroupKey key = 0;
  std::string path;  // below the hierarchy's root; empty for that root
  CgroupPlace place;
  bool in_unified = false;  // hybrid's second hierarchy, read for unit names only
  std::map<std::string_view, std::unique_ptr<CgroupNode>> children;  // by the end of their path

  [[nodiscard]] std::string_view name() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
  }
  [[nodiscard]] bool is_in_kubepods() const {
    return place.role != CgroupRole::kHost && !in_unified;
  }
};

struct CgroupEvent {
  CgroupKey cgroup = 0;
  CgroupKey parent = 0;
  bool is_removal = false;
  std::string name;  // of a new cgroup, if the event says
};

// What the kernel has announced since the last look.
struct CgroupEvents {
  std::vector<CgroupEvent> events;
  bool everything = false;  // events were lost, or there are none to be had
};

// Orders cgroups by their pod's UID, and finds them by one.
struct ByPod {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the library's name

  static std::string_view uid(const CgroupNode* node) { return node->place.account.pod_uid; }
  static std::string_view uid(std::string_view text) { return text; }
  bool operator()(const auto& one, const auto& other) const { return uid(one) < uid(other); }
};

using PodIndex = std::multiset<const CgroupNode*, ByPod>;
using PodNodes = std::ranges::subrange<PodIndex::const_iterator>;

// The folders of the cgroup tree, kept in memory so that an event costs at most one listing.
class CgroupTree {
 public:
  explicit CgroupTree(std::string root) : root_(std::move(root)) {}

  // Walks everything.
  void scan();
  // Looks at the folders that the events name.
  void apply(const CgroupEvents& news);
  // True if a pod's cgroup was announced before it could be listed. The next apply() tries again.
  [[nodiscard]] bool awaits_a_pod() const;

  // Absent if there is no kubepods tree: then no pod is known to be dead.
  [[nodiscard]] SourceStatus status() const;
  [[nodiscard]] const CgroupLayout& layout() const { return layout_; }
  [[nodiscard]] const std::unordered_map<CgroupKey, CgroupNode*>& nodes() const { return nodes_; }
  // Each pod's own cgroup and its direct children.
  [[nodiscard]] const PodIndex& pods() const { return pods_; }
  [[nodiscard]] PodNodes nodes_of(std::string_view uid) const {
    return {pods_.lower_bound(uid), pods_.upper_bound(uid)};
  }
  // The pods that gained or lost a cgroup since the last call.
  std::set<std::string> take_changed_pods() { return std::exchange(changed_pods_, {}); }
  // The cgroups that came or went since the last call. Unset if there were too many to keep.
  std::optional<std::vector<CgroupKey>> take_changed_keys() {
    return std::exchange(changed_keys_, std::vector<CgroupKey>());
  }

 private:
  // Whether a listing goes on into the children that are already known.
  enum class Reach : std::uint8_t { kNone, kAll };

  void reset(const CgroupLayout& layout);
  void list(CgroupNode& node, Reach reach);
  [[nodiscard]] bool exists_still(const CgroupNode& node) const;
  bool drop_if_gone(const CgroupEvent& removal);
  void note_change(const CgroupNode& node);
  [[nodiscard]] bool is_as_known(const CgroupNode& node) const;
  CgroupNode& add_child(CgroupNode& parent, const std::string& name, CgroupKey key);
  void forget(const CgroupNode& node);
  void note_failure(const CgroupNode& node, const Error& error);
  [[nodiscard]] std::string folder_of(const CgroupNode& node) const;
  [[nodiscard]] CgroupKey key_of(std::uint64_t inode, bool in_unified) const;

  std::string root_;
  CgroupLayout layout_;
  std::vector<std::unique_ptr<CgroupNode>> roots_;
  std::unordered_map<CgroupKey, CgroupNode*> nodes_;
  PodIndex pods_;
  std::set<std::string> changed_pods_;
  int kubepods_count_ = 0;
  std::optional<Error> failure_;          // where pods are, or at the root
  std::optional<Error> outside_failure_;  // matters only if the failure may hide kubepods
  std::optional<std::vector<CgroupKey>> changed_keys_;
  std::set<CgroupKey> list_again_;
};

}  // namespace cpuwarden
