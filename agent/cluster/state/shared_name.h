#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace cpuwarden {

// A name that recurs in many pods. It is stored once, and freed with its last user. Only the
// cluster audit's thread may make or destroy one.
class SharedName {
 public:
  SharedName() = default;
  explicit SharedName(std::string_view name);

  [[nodiscard]] std::string_view view() const { return name_ ? std::string_view(*name_) : ""; }
  // The number of different names in use.
  static std::size_t count();

 private:
  std::shared_ptr<const std::string> name_;
};

}  // namespace cpuwarden
