#include "agent/sources/kubelet/checkpoint_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace cpuwarden {

CheckpointWatch::CheckpointWatch(std::string kubelet_folder)
    : folder_(std::move(kubelet_folder)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  renew();
  take_change();  // what is there already is no change
}

bool CheckpointWatch::renew() {
  return inotify_add_watch(fd(), folder_.c_str(), IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE) >= 0;
}

bool CheckpointWatch::take_change() {
  const FileInfo checkpoint = file_info(folder_ + "/cpu_manager_state").value_or(FileInfo{});
  bool changed = std::exchange(cpu_checkpoint_, checkpoint) != checkpoint;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(fd(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      inotify_event event{};
      std::memcpy(&event, &buffer.at(at), sizeof(event));
      at += sizeof(event);
      // An event with no name is about the watch itself, such as an overflow.
      changed =
          changed || event.len == 0 || std::string_view(&buffer.at(at)).ends_with("_manager_state");
      at += event.len;
    }
  }
  return changed;
}

}  // namespace cpuwarden
