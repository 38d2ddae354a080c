#pragma once

#include <string>

#include "agent/node/state/snapshot.h"
#include "agent/sources/common/source_options.h"
#include "agent/sources/kubelet_config/saved_settings.h"
#include "agent/sources/systemd/host_files.h"

namespace cpuwarden {

// Reads whether the kubelet runs, the settings that it runs with, and those that it would start
// with. The two differ once someone edits a file, so the first are kept in the state folder.
class KubeletReader {
 public:
  explicit KubeletReader(const SourceOptions& options) : options_(options) {}

  void read(Snapshot& snapshot);

 private:
  void read_process(Snapshot& snapshot) const;
  Status read_configs(Snapshot& snapshot);
  Result<SavedSettings> read_settings(const Snapshot& snapshot);
  Result<KubeletSettings> settings_at_start(WallTime started, const KubeletSettings& now,
                                            WallTime last_change);
  [[nodiscard]] Status check_root_dir(const KubeletSettings& running) const;

  const SourceOptions& options_;
  SavedSettings remembered_;
  bool needs_saving_ = false;
  bool is_settled_ = false;  // the stamps would show any change since the last read
  FileStamps stamps_;
};

// What the kubelet would start with if its config file held this text. Its flags and drop-ins stay.
Result<KubeletConfig> read_trial_config(const SourceOptions& options, const std::string& text);

}  // namespace cpuwarden
