#include "agent/io/wire.h"

#include <cmath>

#include "agent/base/date.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr int kMicrosecondDigits = 6;
constexpr std::int64_t kLargestNumber = std::int64_t{1} << 50U;  // sums of many can't overflow

double number_up_to(Json json, double most) {
  const double value =
      json.is_string() ? parse_number<double>(json.text()).value_or(0) : json.number().value_or(0);
  return value > 0 ? std::min(value, most) : 0;
}

}  // namespace

Wire& Wire::id(std::string_view key, int& value) {
  if (!is_reading()) {
    return field(key, value);
  }
  is_sound_ = read_key(in_[key].text(), value) && is_sound_;
  return *this;
}

Wire& Wire::group(std::string_view key, const std::function<void(Wire&)>& fields) {
  JsonObject object;
  Wire inner = is_reading() ? Wire(in_[key], longest_) : Wire(object);
  fields(inner);
  if (!is_reading()) {
    out_->object(key, object);
  }
  return *this;
}

std::string Wire::write(Duration time) { return write(to_seconds(time)); }

std::string Wire::write(WallTime time) { return json_string(rfc3339(time, kMicrosecondDigits)); }

bool Wire::read(Json json, std::string& text) {
  text = json.text();
  return true;
}

bool Wire::read(Json json, CpuSet& cpus) {
  cpus = CpuSet::parse(json.text()).value_or(CpuSet{});
  return true;
}

bool Wire::read(Json json, Quantity& amount) {
  amount = std::max(Quantity::parse(json.text()).value_or(Quantity{}), Quantity{});
  return true;
}

bool Wire::read(Json json, WallTime& time) {
  const std::string text = json.text();
  time = text.contains('T') ? parse_exact_time(text).value_or(WallTime{}) : WallTime{};
  return true;
}

bool Wire::read(Json json, bool& flag) {
  flag = json.boolean().value_or(false);
  return true;
}

bool Wire::read(Json json, double& share) {
  share = number_up_to(json, 1);
  return true;
}

bool Wire::read(Json json, int& number) {
  number = parse_number<int>(json.text()).value_or(0);
  return true;
}

bool Wire::read(Json json, std::int64_t& number) {
  number = std::clamp(json.integer().value_or(0), -kLargestNumber, kLargestNumber);
  return true;
}

bool Wire::read(Json json, std::uint64_t& count) {
  count = std::clamp<std::int64_t>(json.integer().value_or(0), 0, kLargestNumber);
  return true;
}

bool Wire::read(Json json, Duration& time) const {
  time = Duration(std::llround(number_up_to(json, to_seconds(longest_)) * 1e9));
  return true;
}

bool Wire::read_key(std::string_view text, std::string& key) {
  key = text;
  return true;
}

bool Wire::read_key(std::string_view text, int& id) {
  const int number = parse_number<int>(text).value_or(-1);
  const bool can_exist = number >= 0 && number < CpuSet::kLimit;
  id = can_exist ? number : id;
  return can_exist;
}

}  // namespace cpuwarden
