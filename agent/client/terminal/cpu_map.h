// The machine as NUMA nodes, cores and threads.
#pragma once

#include <cstdint>
#include <map>

#include "agent/client/terminal/styled_text.h"

namespace cpuwarden {

enum class Zoom : std::uint8_t {
  kRows,     // a line for each CPU
  kCells,    // a column for each core, with each thread's owner and load
  kLetters,  // a character for each thread
};

class CpuMap {
 public:
  CpuMap(const MachineView& machine, std::size_t width);

  [[nodiscard]] Lines draw(Zoom zoom) const;
  // What the letters of cells stand for: each pool and owner, with its CPUs, load and EPP.
  [[nodiscard]] Lines owners() const;

 private:
  using Core = std::vector<const CpuView*>;
  using Cores = std::vector<Core>;

  [[nodiscard]] Lines rows() const;
  [[nodiscard]] Lines grid(Zoom zoom) const;
  [[nodiscard]] Lines band(int node, std::span<const Core> cores, Zoom zoom) const;
  [[nodiscard]] Line cell(const CpuView& cpu, Zoom zoom) const;
  [[nodiscard]] Line bar(const CpuView& cpu) const;
  [[nodiscard]] Line letter(const CpuView& cpu) const;
  [[nodiscard]] Style style_of(const CpuView& cpu) const;

  const MachineView& machine_;
  std::size_t width_;
  std::map<int, Cores> nodes_;
  std::map<std::string, std::size_t> pods_;  // numbered in the order of their first CPUs
  CpuSet alarming_;                          // intruded on, and not ignored
};

}  // namespace cpuwarden
