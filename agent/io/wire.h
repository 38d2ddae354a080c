// A type that is sent as JSON has one function, describe(Wire&, T&), which lists its fields. The
// same function writes and reads it. Reading takes any JSON, and keeps each number within range.
#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/quantity.h"
#include "agent/io/json.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {

// A JSON object whose members keep their order.
template <typename T>
using Members = std::vector<std::pair<std::string, T>>;

class Wire {
 public:
  // Sums of many times this long can't overflow.
  static constexpr Duration kLongestTime = 24h;

  explicit Wire(JsonObject& out) : out_(&out) {}
  Wire(Json in, Duration longest) : in_(in), longest_(longest) {}

  [[nodiscard]] bool is_reading() const { return out_ == nullptr; }

  template <typename T>
  Wire& field(std::string_view key, T& value) {
    if (!is_reading()) {
      out_->raw(key, write(value));
    } else if (const Json json = in_[key]) {
      read(json, value);
    }
    return *this;
  }
  template <typename T>
  Wire& field(std::string_view key, std::optional<T>& value) {
    if (is_reading() && in_[key]) {
      value.emplace();
    }
    return value ? field(key, *value) : *this;
  }
  // The field is left out while empty.
  template <typename T>
  Wire& if_set(std::string_view key, T& value) {
    return is_reading() || !value.empty() ? field(key, value) : *this;
  }
  // An unknown name leaves the value as it is.
  template <typename Enum, typename Names>
  Wire& choice(std::string_view key, Enum& value, const Names& names) {
    std::string name(names.at(std::to_underlying(value)));
    field(key, name);
    if (const auto found = std::ranges::find(names, name); is_reading() && found != names.end()) {
      value = static_cast<Enum>(found - names.begin());
    }
    return *this;
  }
  // The number of a CPU, a core or a NUMA node. A list drops an item whose number can't exist.
  Wire& id(std::string_view key, int& value);
  // An object whose fields belong to the enclosing type.
  Wire& group(std::string_view key, const std::function<void(Wire&)>& fields);
  // A map as a list of objects, each of which has its key as `id_key`.
  template <typename T>
  Wire& list_by_id(std::string_view key, std::string_view id_key, std::map<int, T>& items) {
    std::vector<WithId<T>> list;
    list.reserve(items.size());
    for (const auto& [number, item] : items) {
      list.push_back({id_key, number, item});
    }
    if (!is_reading()) {
      return field(key, list);
    }
    for (const Json json : in_[key].items()) {
      if (WithId<T> one{id_key}; read(json, one)) {
        items[one.number] = std::move(one.item);
      }
    }
    return *this;
  }

 private:
  template <typename T>
  struct WithId {
    std::string_view key;
    int number = 0;
    T item{};

    friend void describe(Wire& wire, WithId& self) {
      describe(wire.id(self.key, self.number), self.item);
    }
  };

  template <typename T>
  static constexpr bool kIsObject = requires(T::value_type entry) { entry.second; };

  static std::string write(const std::string& text) { return json_string(text); }
  static std::string write(const CpuSet& cpus) { return json_string(cpus.str()); }
  static std::string write(Quantity amount) { return json_string(amount.decimal()); }
  static std::string write(Duration time);
  static std::string write(WallTime time);
  template <typename T>
  static std::string write(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", value);
    } else if constexpr (kIsObject<T>) {
      JsonObject object;
      for (const auto& [key, member] : value) {
        object.raw(fmt::format("{}", key), write(member));
      }
      return object.str();
    } else if constexpr (std::ranges::range<T>) {
      JsonArray array;
      for (const auto& item : value) {
        array.add(write(item));
      }
      return std::move(array).str();
    } else {
      JsonObject object;
      Wire wire(object);
      describe(wire, const_cast<T&>(value));  // writing changes nothing
      return object.str();
    }
  }

  // Each returns false for a value that must be dropped.
  static bool read(Json json, std::string& text);
  static bool read(Json json, CpuSet& cpus);
  static bool read(Json json, Quantity& amount);
  static bool read(Json json, WallTime& time);
  static bool read(Json json, bool& flag);
  static bool read(Json json, double& share);
  static bool read(Json json, int& number);
  static bool read(Json json, std::int64_t& number);
  static bool read(Json json, std::uint64_t& count);
  bool read(Json json, Duration& time) const;
  static bool read_key(std::string_view text, std::string& key);
  static bool read_key(std::string_view text, int& id);
  template <typename T>
  bool read(Json json, T& value) const {
    if constexpr (kIsObject<T>) {
      for (const auto& [name, member] : json.members()) {
        std::remove_const_t<typename T::value_type::first_type> key{};
        if (typename T::value_type::second_type item{}; read_key(name, key) && read(member, item)) {
          value.insert(value.end(), {std::move(key), std::move(item)});
        }
      }
    } else if constexpr (std::ranges::range<T>) {
      for (const Json element : json.items()) {
        if (typename T::value_type item{}; read(element, item)) {
          value.insert(value.end(), std::move(item));
        }
      }
    } else {
      Wire wire(json, longest_);
      describe(wire, value);
      return wire.is_sound_;
    }
    return true;
  }

  JsonObject* out_ = nullptr;
  Json in_;
  Duration longest_{};
  bool is_sound_ = true;
};

// Adds the value's fields to those that `json` has.
template <typename T>
JsonObject to_wire(const T& value, JsonObject json = {}) {
  Wire wire(json);
  describe(wire, const_cast<T&>(value));  // writing changes nothing
  return json;
}

template <typename T>
T from_wire(Json json, Duration longest = Wire::kLongestTime) {
  T value{};
  Wire wire(json, longest);
  describe(wire, value);
  return value;
}

}  // namespace cpuwarden
