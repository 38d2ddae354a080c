#pragma once

#include <memory>
#include <stdexcept>

namespace cpuwarden::test {

// Loads a BPF skeleton. Its programs run until the result is destroyed.
template <typename Skeleton>
auto attach_programs() {
  std::unique_ptr<Skeleton, void (*)(Skeleton*)> programs(Skeleton::open_and_load(),
                                                          Skeleton::destroy);
  if (!programs || Skeleton::attach(programs.get()) != 0) {
    throw std::runtime_error("cannot attach a BPF program");
  }
  return programs;
}

}  // namespace cpuwarden::test
