#include "agent/client/diagnosis/near_names.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace cpuwarden {
namespace {

constexpr std::size_t kMostNames = 5;
constexpr std::size_t kLongestName = 253;

// The Levenshtein distance.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::ranges::generate(row, [length = std::size_t{0}]() mutable { return length++; });
  for (const char letter : left) {
    std::size_t diagonal = row.front()++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == right[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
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
