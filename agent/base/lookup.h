#pragma once

namespace cpuwarden {

// The value under `key`, or null.
template <typename Map, typename Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

// A copy of the value under `key`, or a default one.
template <typename Map, typename Key>
Map::mapped_type value_in(const Map& map, const Key& key) {
  const auto* found = find_in(map, key);
  return found != nullptr ? *found : typename Map::mapped_type{};
}

}  // namespace cpuwarden
