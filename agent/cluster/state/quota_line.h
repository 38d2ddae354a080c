#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/kubernetes.h"
#include "agent/base/quantity.h"

namespace cpuwarden {

inline constexpr std::string_view kElasticQuotaLedger = "elastic_quota";
inline constexpr std::string_view kResourceQuotaLedger = "resource_quota";

// One resource of one quota: what its controller publishes, beside what we compute.
struct QuotaLine {
  std::string_view ledger;
  ObjectRef quota;
  std::string resource;
  std::string parent;
  int depth = 0;
  std::optional<Quantity> min;
  std::optional<Quantity> max;
  Quantity published_used;
  Quantity used;
  std::optional<Quantity> published_runtime;  // Koordinator only
  std::optional<Quantity> runtime;            // set only where it can be computed
  Quantity slack;                             // what rounding may add or take
  bool has_waiting_pods = false;

  [[nodiscard]] std::string format(Quantity amount) const {
    const bool in_bytes = resource.ends_with("memory") || resource.ends_with("storage") ||
                          resource.contains("hugepages-");
    return in_bytes ? amount.binary() : amount.decimal();
  }
  [[nodiscard]] bool is_overused() const { return runtime && used > *runtime + slack; }
};

}  // namespace cpuwarden
