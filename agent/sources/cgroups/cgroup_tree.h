#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
  std::string path;  // below its hierarchy's root; empty for that root
  CgroupPlace place;
  bool in_unified = false;  // hybrid's second hierarchy, read for unit names only
  std::map<std::string, std::unique_ptr<CgroupNode>> children;
};

// The folders of the cgroup tree, kept in memory so that an event costs one listing.
class CgroupTree {
 public:
  explicit CgroupTree(std::string root) : root_(std::move(root)) {}

  // Walks everything.
  void scan();
  // Lists one folder again, and walks what is new in it. An unknown key is ignored.
  void relist(CgroupKey folder);

  // Absent if there is no kubepods tree: then no pod is known to be dead.
  [[nodiscard]] SourceStatus status() const;
  [[nodiscard]] const CgroupLayout& layout() const { return layout_; }
  [[nodiscard]] const std::unordered_map<CgroupKey, CgroupNode*>& nodes() const { return nodes_; }
  // Each pod's own cgroup and its direct children, by UID.
  [[nodiscard]] const std::map<std::string, std::set<const CgroupNode*>>& pods() const {
    return pods_;
  }
  // The pods that gained or lost a cgroup since the last call.
  std::set<std::string> take_changed_pods() { return std::exchange(changed_pods_, {}); }
  // Grows with every change.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  void reset(const CgroupLayout& layout);
  void list(CgroupNode& node, bool deep, int depth);
  [[nodiscard]] bool is_as_known(const CgroupNode& node) const;
  void add_child(CgroupNode& parent, const std::string& name, std::uint64_t inode, int depth);
  void forget(const CgroupNode& node);
  void note_failure(const CgroupNode& node, const Error& error);
  [[nodiscard]] std::string folder_of(const CgroupNode& node) const;
  [[nodiscard]] CgroupKey key_of(std::uint64_t inode, bool in_unified) const;

  std::string root_;
  CgroupLayout layout_;
  std::vector<std::unique_ptr<CgroupNode>> roots_;
  std::unordered_map<CgroupKey, CgroupNode*> nodes_;
  std::map<std::string, std::set<const CgroupNode*>> pods_;
  std::set<std::string> changed_pods_;
  int kubepods_count_ = 0;
  std::optional<Error> failure_;          // where pods are, or at the root
  std::optional<Error> outside_failure_;  // matters only if it may hide kubepods
  std::uint64_t generation_ = 0;
};

// What the kernel's events ask the agent to read again.
struct CgroupEvents {
  std::set<CgroupKey> folders;
  bool everything = false;  // events were lost

  [[nodiscard]] bool empty() const { return folders.empty() && !everything; }
};

}  // namespace cpuwarden
