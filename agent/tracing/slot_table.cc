#include "agent/tracing/slot_table.h"

#include <tuple>
#include <utility>

#include <algorithm>
#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

// An exiting task still runs for a moment after its cgroup has gone.
constexpr Duration kKeepKey = 2s;
// After this long a slot's keys are gone, and both intruder tables of every CPU have been read.
constexpr Duration kKeepSlot = 20s;

}  // namespace

SlotTable::SlotTable(BpfPrograms& programs) : programs_(programs), slots_(CW_SLOT_FIRST_FREE) {}

void SlotTable::sync(CgroupTree& tree, Instant now) {
  release_keys(now);
  const auto changed = tree.take_changed_keys();
  std::vector<CgroupKey> keys = changed.value_or(std::vector<CgroupKey>());
  if (std::exchange(may_fit_more_, false) || !changed) {
    has_overflowed_ = false;
    for (const auto& [key, entry] : entries_) {
      keys.push_back(key);
    }
    for (const auto& [key, node] : tree.nodes()) {
      keys.push_back(key);
    }
  }
  for (const bool pods : {true, false}) {  // pods first, in case room runs out
    for (const CgroupKey key : keys) {
      if (const CgroupNode* node = value_in(tree.nodes(), key); node == nullptr) {
        leave(key, now);
      } else if (node->place.account.pod_uid.empty() != pods) {
        enter(*node, now);
      }
    }
  }
}

void SlotTable::hold(Entry& entry, cw_account account, Instant now) {
  for (const std::uint32_t slot : {account.slot, account.pod}) {
    ++slots_[slot].users;
    slots_[slot].used_since = slots_[slot].used_since.value_or(now);
    slots_[slot].unused_since.reset();
  }
  for (const std::uint32_t slot : {entry.held.slot, entry.held.pod}) {
    if (slot >= CW_SLOT_FIRST_FREE && --slots_[slot].users == 0) {
      slots_[slot].unused_since = now;
      unused_slots_.emplace_back(now, slot);
    }
  }
  entry.held = account;
}

void SlotTable::leave(CgroupKey key, Instant now) {
  if (Entry* entry = find_in(entries_, key); entry != nullptr && !entry->gone_since) {
    hold(*entry, {}, now);
    entry->gone_since = now;
    gone_keys_.emplace_back(now, key);
  }
}

void SlotTable::enter(const CgroupNode& node, Instant now) {
  const Account& account = node.place.account;
  cw_account wanted{.is_in_kubepods = static_cast<__u16>(node.is_in_kubepods()),
                    .depth_in_pod = node.place.depth_in_pod};
  if (!account.pod_uid.empty()) {
    wanted.pod = slot_for({.pod_uid = account.pod_uid});
  }
  wanted.slot = slot_for(account);

  for (const std::uint32_t slot : {wanted.slot, wanted.pod}) {
    slots_[slot].pod = slot >= CW_SLOT_FIRST_FREE ? wanted.pod : 0;
  }
  Entry& entry = entries_[node.key];
  entry.gone_since.reset();
  hold(entry, wanted, now);
  if (!entry.in_kernel || entry.in_kernel->slot != wanted.slot ||
      entry.in_kernel->pod != wanted.pod) {
    entry.in_kernel =
        programs_.set_account(node.key, wanted) ? std::optional(wanted) : std::nullopt;
  }
  const bool overflowed = !entry.in_kernel || wanted.slot == CW_SLOT_UNKNOWN;
  overflows_ += overflowed && !entry.overflowed ? 1 : 0;
  entry.overflowed = overflowed;
  has_overflowed_ = has_overflowed_ || overflowed;
}

std::uint32_t SlotTable::slot_for(const Account& account) {
  if (account == Account{}) {
    return CW_SLOT_HOST;
  }
  if (const std::uint32_t* known = find_in(by_account_, account)) {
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
    gone_keys_.emplace_back(now, key);
  }
}

void SlotTable::release_keys(Instant now) {
  std::vector<CgroupKey> expired;
  for (; !gone_keys_.empty() && now - gone_keys_.front().first >= kKeepKey;
       gone_keys_.pop_front()) {
    const auto [since, key] = gone_keys_.front();
    if (const Entry* entry = find_in(entries_, key);
        entry != nullptr && entry->gone_since == since) {
      expired.push_back(key);
      entries_.erase(key);
    }
  }
  if (!expired.empty()) {
    programs_.erase_accounts(expired);
    may_fit_more_ = has_overflowed_;
  }
}

std::vector<std::uint32_t> SlotTable::release_expired(Instant now) {
  std::vector<std::uint32_t> freed;
  release_keys(now);
  for (; !unused_slots_.empty() && now - unused_slots_.front().first >= kKeepSlot;
       unused_slots_.pop_front()) {
    if (const auto [since, slot] = unused_slots_.front(); slots_[slot].unused_since == since) {
      const Account account = std::exchange(slots_[slot], {}).account;
      by_account_.erase(account);
      units_ -= account.unit.empty() ? 0 : 1;
      free_.push_back(slot);
      freed.push_back(slot);
      may_fit_more_ = has_overflowed_;
    }
  }
  return freed;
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

Duration SlotTable::time_in_use(std::uint32_t slot, Instant since, Instant until) const {
  const Slot& own = slots_.at(slot);
  return std::max<Duration>(std::min(until, own.unused_since.value_or(until)) -
                                std::max(since, own.used_since.value_or(until)),
                            0s);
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
