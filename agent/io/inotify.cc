#include "agent/io/inotify.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace cpuwarden {

Inotify::Inotify() : fd_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

int Inotify::add(const std::string& path, std::uint32_t events) const {
  return inotify_add_watch(fd(), path.c_str(), events);
}

void Inotify::remove(int watch) const { inotify_rm_watch(fd(), watch); }

void Inotify::drain(const std::function<void(int, std::string_view)>& visit) const {
  std::array<char, 4096> buffer;  // NOLINT(*-member-init): read() fills it
  for (ssize_t size = 0; (size = read(fd(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      inotify_event event{};
      std::memcpy(&event, &buffer.at(at), sizeof(event));
      at += sizeof(event);
      visit(event.wd, event.len > 0 ? &buffer.at(at) : "");
      at += event.len;
    }
  }
}

}  // namespace cpuwarden
