#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/kubernetes.h"
#include "agent/base/quantity.h"

namespace cpuwarden {

inline constexpr std::string_view kElasticQuotaLedger = "elastic_quota";
inline constexpr std::string_view kResourceQuotaLedger = "resource_quota";

inline bool is_in_bytes(std::string_view resource) {
  return resource.ends_with("memory") || resource.ends_with("storage") ||
         resource.contains("hugepages-");
}

inline std::string format_amount(std::string_view resource, Quantity amount) {
  return is_in_bytes(resource) ? amount.binary() : amount.decimal();
}

// One resource of one quota: what its controller publishes, beside what we compute.
struct QuotaLine {
  std::string_view ledger;
  ObjectRef quota;
  std::string resource;
  std::string flavor;  // Kueue only
  std::string parent;
  int depth = 0;
  std::optional<Quantity> min;
  std::optional<Quantity> max;
  Quantity published_used;
  Quantity used;
  // How far from `used` a controller's release or settings may rightly put it.
  Quantity may_be_less;
  Quantity may_be_more;
  std::optional<Quantity> published_runtime;  // Koordinator only
  std::optional<Quantity> runtime;            // unset where the runtime can't be computed
  std::optional<Quantity> most_usable;        // the largest runtime under any release and setting
  bool has_waiting_pods = false;

  [[nodiscard]] std::string format(Quantity amount) const {
    return format_amount(resource, amount);
  }
  [[nodiscard]] std::pair<std::string, std::string> compare(Quantity one, Quantity other) const {
    return in_one_unit(one, other, is_in_bytes(resource));
  }
  [[nodiscard]] bool is_overused() const { return most_usable && used > *most_usable; }
};

}  // namespace cpuwarden
