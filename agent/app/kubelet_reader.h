#pragma once

#include <string>

#include "agent/app/options.h"
#include "agent/kubelet/saved_settings.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {

// Reads whether the kubelet runs, the settings that it runs with, and those that it would start
// with. The two differ once someone edits a file, so the first are kept in the state folder.
class KubeletReader {
 public:
  explicit KubeletReader(const Options& options) : options_(options) {}

  void read(Snapshot& snapshot);

 private:
  void read_process(Snapshot& snapshot) const;
  Status read_configs(Snapshot& snapshot);
  Result<SavedSettings> read_settings(const Snapshot& snapshot);
  Result<KubeletSettings> settings_at_start(WallTime started, const KubeletSettings& now,
                                            WallTime last_change);
  [[nodiscard]] Status check_root_dir(const KubeletSettings& running) const;

  const Options& options_;
  SavedSettings remembered_;
  bool is_saved_ = false;
};

}  // namespace cpuwarden
