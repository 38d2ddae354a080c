#include "agent/client/diagnosis/near_names.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace cpuwarden {
namespace {

constexpr std::size_t kMostNames = 5;
constexpr std::size_t kLongestName = 253;

// The Levenshtein distance, with a swap of two neighbouring letters as one edit.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::ranges::generate(row, [length = std::size_t{0}]() mutable { return length++; });
  std::vector<std::size_t> above;
  for (std::size_t l = 0; l < left.size(); ++l) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    ++row.front();
    for (std::size_t r = 0; r < right.size(); ++r) {
      row[r + 1] =
          std::min({above[r] + (left[l] == right[r] ? 0 : 1), above[r + 1] + 1, row[r] + 1});
      if (l > 0 && r > 0 && left[l] == right[r - 1] && left[l - 1] == right[r]) {
        row[r + 1] = std::min(row[r + 1], two_above[r - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> near_names(std::string_view typed, const std::vector<PodName>& pods) {
  const std::size_t slash = typed.rfind('/');
  const std::string_view ns = typed.substr(0, slash == std::string_view::npos ? 0 : slash);
  const std::string_view name = typed.substr(slash + 1, kLongestName);

  std::set<std::tuple<std::size_t, bool, std::string>> ranked;
  for (const PodName& pod : pods) {
    const std::size_t distance = edit_distance(name, pod.name.substr(0, kLongestName));
    const bool begins_so = name.empty() ? pod.ns == ns : pod.name.starts_with(name);
    if (begins_so || distance <= (name.size() + 2) / 3) {
      ranked.emplace(begins_so ? std::min<std::size_t>(distance, 1) : distance, pod.ns != ns,
                     pod.str());
    }
  }
  std::vector<std::string> names;
  for (const auto& [distance, is_elsewhere, pod] : ranked) {
    if (names.size() < kMostNames) {
      names.push_back(pod);
    }
  }
  return names;
}

}  // namespace cpuwarden
