#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "agent/kube/token_review.h"
#include "exporters/http/token_bucket.h"

namespace cpuwarden {

// Remembers what became of each credential, and rations the checks of new ones. A credential goes
// by its hash. Any thread may call.
class LoginCache {
 public:
  static constexpr Duration kRefusalLasts = 30s;
  static constexpr Duration kRenewAfter = 1min;
  // Up to this age a grant is used at once, and renewed behind the request.
  static constexpr Duration kGrantLasts = 5min;
  static constexpr Duration kLongestOutage = 24h;
  static constexpr std::size_t kMostEntries = 1024;  // grants, and as many refusals
  // Only checks that end in no grant count.
  static constexpr Rate kRateOfAnAddress{10, 5s};
  static constexpr Rate kRateOfAll{30, 1s};

  struct Known {
    std::optional<Access> access;  // unset if the request must wait for a check
    bool should_renew = false;     // true for only one caller at a time
    bool was_granted = false;      // then a check is not rationed
  };
  Known look_up(const std::string& key, Instant now);
  // False if the address, or all addresses together, have had too many checks.
  bool charge(const std::string& address, Instant now);
  void refund(const std::string& address);
  // Returns the access from now on. If the check itself failed, an earlier grant holds.
  Result<Access> record(const std::string& key, Result<Access> checked, Instant now);

 private:
  struct Grant {
    Instant confirmed;
    Instant checked;  // also by a check that failed
    Instant renewal_begun;
  };
  struct Refusal {
    Access access{};
    Instant checked;
  };

  std::mutex mutex_;
  std::map<std::string, Grant> grants_;
  std::map<std::string, Refusal> refusals_;
  std::map<std::string, TokenBucket> by_address_;
  TokenBucket of_all_;
};

}  // namespace cpuwarden
