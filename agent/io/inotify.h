#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "agent/io/file.h"

namespace cpuwarden {

class Inotify {
 public:
  static constexpr int kNoWatch = -1;

  Inotify();

  // The watch's number, or kNoWatch. A file that is watched already keeps its number.
  [[nodiscard]] int add(const std::string& path, std::uint32_t events) const;
  void remove(int watch) const;
  // Empties the queue. An overflow comes as kNoWatch. `name` is set for a file in a watched folder.
  void drain(const std::function<void(int watch, std::string_view name)>& visit) const;
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  UniqueFd fd_;
};

}  // namespace cpuwarden
