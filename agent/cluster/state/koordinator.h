// How Koordinator's names and settings bear on its quotas.
#pragma once

#include <string_view>

#include "agent/cluster/state/cluster.h"
#include "agent/findings/settings.h"

namespace cpuwarden {

// The use of these two quotas is taken from the total first, and they get no share of the rest.
bool is_unshared_quota(std::string_view name);
inline constexpr std::string_view kDefaultQuota = "koordinator-default-quota";

// Koordinator charges its old names for batch resources and devices under their new ones.
std::string_view current_name_of(std::string_view resource);

// Fills in the settings that the quotas show and no flag gave.
KoordinatorSettings infer_settings(KoordinatorSettings declared, const ClusterObjects& objects);

}  // namespace cpuwarden
