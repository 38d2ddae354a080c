#pragma once

#include "agent/node/state/kubelet_config.h"

namespace cpuwarden {

// Fills in the kubelet's defaults. An error names the file and the setting.
Result<KubeletConfig> decode_config(const KubeletSettings& settings);

}  // namespace cpuwarden
