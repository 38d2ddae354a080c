// The kubelet's settings as the state folder and a capture keep them.
#pragma once

#include <string>

#include "agent/node/state/kubelet_config.h"

namespace cpuwarden {

struct SavedSettings {
  WallTime started;  // of the kubelet that `running` describes
  KubeletSettings running;
  KubeletSettings next;  // only in a capture

  bool operator==(const SavedSettings&) const = default;
};

std::string format_saved_settings(const SavedSettings& saved);
Result<SavedSettings> read_saved_settings(const std::string& path);

}  // namespace cpuwarden
