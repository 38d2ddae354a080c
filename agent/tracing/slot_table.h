#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "agent/node/state/intrusion.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "agent/tracing/bpf_programs.h"

namespace cpuwarden {

// Gives each account a slot, and keeps the kernel's map from cgroups to slots in step with the
// tree. A cgroup that finds no room counts as unknown.
class SlotTable {
 public:
  static constexpr std::size_t kMostUnits = 256;

  explicit SlotTable(BpfPrograms& programs);

  // Takes over the cgroups that came and went since the last call.
  void sync(CgroupTree& tree, Instant now);
  // Marks a key that the kernel program may have added by itself. It is dropped unless the tree has
  // it.
  void mark_unconfirmed(CgroupKey key, Instant now);
  // Call after the counters were read, so that a slot is empty when it is handed on. Returns the
  // slots that it freed.
  std::vector<std::uint32_t> release_expired(Instant now);

  // The account to which the kernel program would book a slice of this task.
  [[nodiscard]] cw_account resolve(const cw_task& task) const;
  [[nodiscard]] const Account& account_of(std::uint32_t slot) const;
  // Never kOwner, which depends on the CPU.
  [[nodiscard]] UsedBy user_of(std::uint32_t slot) const;
  // Zero if the pod has no slot.
  [[nodiscard]] std::uint32_t slot_of_pod(const std::string& uid) const;
  // The slot of the enclosing pod, or zero.
  [[nodiscard]] std::uint32_t pod_of(std::uint32_t slot) const {
    return slot < slots_.size() ? slots_[slot].pod : 0;
  }
  // For how much of this time the slot had a cgroup.
  [[nodiscard]] Duration time_in_use(std::uint32_t slot, Instant since, Instant until) const;
  [[nodiscard]] bool has(const Account& account) const { return by_account_.contains(account); }

  // One past the highest slot that was ever handed out.
  [[nodiscard]] std::size_t extent() const { return slots_.size(); }
  [[nodiscard]] std::size_t used() const { return by_account_.size(); }
  [[nodiscard]] std::uint64_t overflows() const { return overflows_; }

 private:
  struct Slot {
    Account account;
    std::uint32_t pod = 0;
    std::size_t users = 0;  // the entries that hold it
    std::optional<Instant> used_since;
    std::optional<Instant> unused_since;
  };

  struct Entry {
    cw_account held{};
    std::optional<cw_account> in_kernel;
    std::optional<Instant> gone_since;
    bool overflowed = false;
  };

  std::uint32_t slot_for(const Account& account);
  void enter(const CgroupNode& node, Instant now);
  void leave(CgroupKey key, Instant now);
  void hold(Entry& entry, cw_account account, Instant now);
  void release_keys(Instant now);

  BpfPrograms& programs_;
  std::vector<Slot> slots_;
  std::deque<std::uint32_t> free_;
  std::map<Account, std::uint32_t> by_account_;
  std::unordered_map<CgroupKey, Entry> entries_;
  std::size_t units_ = 0;
  std::uint64_t overflows_ = 0;
  bool has_overflowed_ = false;  // some cgroup may be without its slot
  bool may_fit_more_ = false;
  std::deque<std::pair<Instant, CgroupKey>> gone_keys_;
  std::deque<std::pair<Instant, std::uint32_t>> unused_slots_;
};

}  // namespace cpuwarden
