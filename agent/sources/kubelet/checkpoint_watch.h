#pragma once

#include <string>

#include "agent/io/inotify.h"

namespace cpuwarden {

// Says when the kubelet may have saved a checkpoint. It watches the folder, since the kubelet
// replaces the files by renaming.
class CheckpointWatch {
 public:
  explicit CheckpointWatch(std::string kubelet_folder);

  // False if the folder can't be watched now. Call it regularly: the folder may come later.
  bool renew();
  [[nodiscard]] int fd() const { return inotify_.fd(); }
  // Empties the queue. It also looks at the CPU checkpoint itself, in case the watch was lost.
  bool take_change();

 private:
  std::string folder_;
  Inotify inotify_;
  FileInfo cpu_checkpoint_;
};

}  // namespace cpuwarden
