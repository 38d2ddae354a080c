#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

// A set of the kernel's CPU numbers, or of NUMA nodes, which share the list syntax.
class CpuSet {
 public:
  static constexpr int kLimit = 8192;  // the kernel's largest NR_CPUS

  class Iterator {
   public:
    Iterator(const CpuSet* set, int cpu) : set_(set), cpu_(cpu) {}
    int operator*() const { return cpu_; }
    Iterator& operator++() {
      cpu_ = set_->first_from(cpu_ + 1);
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const CpuSet* set_;
    int cpu_;
  };

  CpuSet() = default;
  CpuSet(std::initializer_list<int> cpus);
  // The kernel's list format: "0-3,8". Empty text is the empty set.
  static Result<CpuSet> parse(std::string_view text);
  // The kernel's mask format: hexadecimal, with a comma between groups of 32 bits.
  static Result<CpuSet> parse_mask(std::string_view text);

  // `cpu` must lie in [0, kLimit).
  void add(int cpu);
  [[nodiscard]] bool contains(int cpu) const;
  [[nodiscard]] bool covers(const CpuSet& other) const;
  [[nodiscard]] bool intersects(const CpuSet& other) const;
  [[nodiscard]] bool empty() const { return words_.empty(); }
  [[nodiscard]] int size() const;
  [[nodiscard]] std::string str() const;
  [[nodiscard]] std::string mask() const;
  // "CPU 2" or "CPUs 2-3".
  [[nodiscard]] std::string phrase() const;

  [[nodiscard]] Iterator begin() const { return {this, first_from(0)}; }
  [[nodiscard]] Iterator end() const { return {this, kLimit}; }

  CpuSet& operator|=(const CpuSet& other);
  CpuSet& operator&=(const CpuSet& other);
  CpuSet& operator-=(const CpuSet& other);
  friend CpuSet operator|(CpuSet left, const CpuSet& right) { return left |= right; }
  friend CpuSet operator&(CpuSet left, const CpuSet& right) { return left &= right; }
  friend CpuSet operator-(CpuSet left, const CpuSet& right) { return left -= right; }
  bool operator==(const CpuSet&) const = default;

 private:
  [[nodiscard]] int first_from(int cpu) const;
  void drop_empty_words();

  std::vector<std::uint64_t> words_;  // never ends in zero, so equal sets compare equal
};

inline std::string to_string(const CpuSet& cpus) { return cpus.str(); }

}  // namespace cpuwarden
