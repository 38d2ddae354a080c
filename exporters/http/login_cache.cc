#include "exporters/http/login_cache.h"

#include <algorithm>

namespace cpuwarden {
namespace {

template <typename Entry>
void put_bounded(std::map<std::string, Entry>& entries, const std::string& key, Entry entry) {
  entries[key] = entry;
  if (entries.size() > LoginCache::kMostEntries) {
    entries.erase(
        std::ranges::min_element(entries, {}, [](const auto& one) { return one.second.checked; }));
  }
}

}  // namespace

LoginCache::Known LoginCache::look_up(const std::string& key, Instant now) {
  const std::scoped_lock lock(mutex_);
  if (const auto refusal = refusals_.find(key);
      refusal != refusals_.end() && now - refusal->second.checked < kRefusalLasts) {
    return {refusal->second.access};
  }
  const auto found = grants_.find(key);
  if (found == grants_.end()) {
    return {};
  }
  Grant& grant = found->second;
  if (now - grant.checked >= kGrantLasts) {
    return {.was_granted = true};
  }
  const bool is_due = now - std::max(grant.checked, grant.renewal_begun) >= kRenewAfter;
  grant.renewal_begun = is_due ? now : grant.renewal_begun;
  return {Access::kAllowed, is_due, true};
}

bool LoginCache::charge(const std::string& address, Instant now) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(by_address_, [&](const auto& entry) { return entry.second.is_full(now); });
  TokenBucket& own = by_address_[address];
  if (!own.has_token(kRateOfAnAddress, now) || !of_all_.has_token(kRateOfAll, now)) {
    return false;
  }
  own.take(kRateOfAnAddress, now);
  of_all_.take(kRateOfAll, now);
  return true;
}

void LoginCache::refund(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  by_address_[address].give_back(kRateOfAnAddress);
  of_all_.give_back(kRateOfAll);
}

Result<Access> LoginCache::record(const std::string& key, Result<Access> checked, Instant now) {
  const std::scoped_lock lock(mutex_);
  if (const auto grant = grants_.find(key);
      !checked && grant != grants_.end() && now - grant->second.confirmed < kLongestOutage) {
    grant->second.checked = now;
    return Access::kAllowed;
  }
  grants_.erase(key);
  refusals_.erase(key);
  if (checked == Access::kAllowed) {
    put_bounded(grants_, key, {now, now, now});
  } else if (checked) {
    put_bounded(refusals_, key, {*checked, now});
  }
  return checked;
}

}  // namespace cpuwarden
