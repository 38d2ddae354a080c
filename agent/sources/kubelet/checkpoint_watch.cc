#include "agent/sources/kubelet/checkpoint_watch.h"

#include <sys/inotify.h>

namespace cpuwarden {

CheckpointWatch::CheckpointWatch(std::string kubelet_folder) : folder_(std::move(kubelet_folder)) {
  renew();
  take_change();  // what is there already is no change
}

bool CheckpointWatch::renew() {
  return inotify_.add(folder_, IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE) != Inotify::kNoWatch;
}

bool CheckpointWatch::take_change() {
  const FileInfo checkpoint = file_info(folder_ + "/cpu_manager_state").value_or(FileInfo{});
  bool changed = std::exchange(cpu_checkpoint_, checkpoint) != checkpoint;
  inotify_.drain([&](int /*watch*/, std::string_view name) {
    // An event with no name is about the watch itself, such as an overflow.
    changed = changed || name.empty() || name.ends_with("_manager_state");
  });
  return changed;
}

}  // namespace cpuwarden
