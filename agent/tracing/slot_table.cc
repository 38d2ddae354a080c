#include "agent/tracing/slot_table.h"

#include <tuple>
#include <utility>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

// An exiting task still runs for a moment after its cgroup has gone.
constexpr Duration kKeepKey = 2s;
// After this long a slot's keys are gone, and both intruder tables of every CPU have been read.
constexpr Duration kKeepSlot = 12s;

}  // namespace

SlotTable::SlotTable(BpfPrograms& programs) : programs_(programs), slots_(CW_SLOT_FIRST_FREE) {}

void SlotTable::sync(const CgroupTree& tree, Instant now) {
  if (synced_generation_ == tree.generation()) {
    return;
  }
  synced_generation_ = tree.generation();
  has_gone_entries_ = true;
  // Every entry is first marked as gone. Entering a cgroup then clears the mark on it and on its
  // slots.
  for (auto& [key, entry] : entries_) {
    entry.gone_since = entry.gone_since.value_or(now);
  }
  for (const auto& [account, slot] : by_account_) {
    slots_[slot].unused_since = slots_[slot].unused_since.value_or(now);
  }
  for (const bool pods : {true, false}) {  // pods first, in case room runs out
    for (const auto& [key, node] : tree.nodes()) {
      if (node->place.account.pod_uid.empty() != pods) {
        enter(key, node->place.account);
      }
    }
  }
}

void SlotTable::enter(CgroupKey key, const Account& account) {
  cw_account wanted{};
  if (!account.pod_uid.empty()) {
    wanted.pod = slot_for({.pod_uid = account.pod_uid});
  }
  wanted.slot = slot_for(account);

  Entry& entry = entries_[key];
  entry.gone_since.reset();
  if (!entry.in_kernel || entry.in_kernel->slot != wanted.slot ||
      entry.in_kernel->pod != wanted.pod) {
    entry.in_kernel = programs_.set_account(key, wanted) ? std::optional(wanted) : std::nullopt;
  }
  const bool overflowed = !entry.in_kernel || wanted.slot == CW_SLOT_UNKNOWN;
  overflows_ += overflowed && !entry.overflowed ? 1 : 0;
  entry.overflowed = overflowed;
}

std::uint32_t SlotTable::slot_for(const Account& account) {
  if (account == Account{}) {
    return CW_SLOT_HOST;
  }
  if (const std::uint32_t* known = find_in(by_account_, account)) {
    slots_[*known].unused_since.reset();
    return *known;
  }
  const bool is_unit = !account.unit.empty();
  const Account other_units{.unit = "other"};
  if (is_unit && account != other_units &&
      units_ >= std::min<std::size_t>(kMostUnits, programs_.slots() / 4)) {
    return slot_for(other_units);
  }
  if (free_.empty()) {
    if (slots_.size() == programs_.slots()) {
      return CW_SLOT_UNKNOWN;
    }
    free_.push_back(slots_.size());
    slots_.emplace_back();
  }
  const std::uint32_t slot = free_.front();
  free_.pop_front();
  slots_[slot] = {.account = account};
  by_account_[account] = slot;
  units_ += is_unit ? 1 : 0;
  return slot;
}

void SlotTable::mark_unconfirmed(CgroupKey key, Instant now) {
  if (entries_.try_emplace(key, Entry{.gone_since = now}).second) {
    has_gone_entries_ = true;
  }
}

void SlotTable::release_expired(Instant now) {
  if (!std::exchange(has_gone_entries_, false)) {
    return;
  }
  const auto expired = [&](const std::optional<Instant>& since, Duration keep) {
    const bool due = since && now - *since >= keep;
    has_gone_entries_ = has_gone_entries_ || (since && !due);
    return due;
  };
  std::size_t released = std::erase_if(entries_, [&](const auto& entry) {
    const bool due = expired(entry.second.gone_since, kKeepKey);
    if (due) {
      programs_.erase_account(entry.first);
    }
    return due;
  });
  released += std::erase_if(by_account_, [&](const auto& entry) {
    const bool due = expired(slots_[entry.second].unused_since, kKeepSlot);
    if (due) {
      units_ -= entry.first.unit.empty() ? 0 : 1;
      std::ignore =
          std::exchange(slots_[entry.second], {});  // assigning would keep its strings' memory
      free_.push_back(entry.second);
    }
    return due;
  });
  if (released > 0 && overflows_ > 0) {
    synced_generation_.reset();  // what overflowed may fit now
  }
}

cw_account SlotTable::resolve(const cw_task& task) const {
  if ((task.flags & CW_TASK_IDLE) != 0) {
    return {.slot = CW_SLOT_IDLE};
  }
  if (task.cgroup == CW_KEY_ROOT) {
    return {.slot = (task.flags & CW_TASK_KERNEL) != 0 ? CW_SLOT_KERNEL : CW_SLOT_HOST};
  }
  if (const Entry* entry = find_in(entries_, task.cgroup); entry != nullptr && entry->in_kernel) {
    return *entry->in_kernel;
  }
  return programs_.find_account(task.cgroup).value_or(cw_account{.slot = CW_SLOT_UNKNOWN});
}

const Account& SlotTable::account_of(std::uint32_t slot) const {
  return slots_[slot < slots_.size() ? slot : std::uint32_t{CW_SLOT_UNKNOWN}].account;
}

UsedBy SlotTable::user_of(std::uint32_t slot) const {
  const Account& account = account_of(slot);
  if (!account.pod_uid.empty()) {
    return UsedBy::kPod;
  }
  if (slot == CW_SLOT_HOST || !account.unit.empty()) {
    return UsedBy::kHost;
  }
  if (slot == CW_SLOT_IDLE) {
    return UsedBy::kIdle;
  }
  return slot == CW_SLOT_KERNEL ? UsedBy::kKernel : UsedBy::kUnknown;
}

std::uint32_t SlotTable::slot_of_pod(const std::string& uid) const {
  return value_in(by_account_, Account{.pod_uid = uid});
}

}  // namespace cpuwarden
