#include "agent/cluster/state/shared_name.h"

#include <map>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

std::map<std::string_view, std::weak_ptr<const std::string>>& names_in_use() {
  static std::map<std::string_view, std::weak_ptr<const std::string>> names;
  return names;
}

}  // namespace

SharedName::SharedName(std::string_view name) : name_(value_in(names_in_use(), name).lock()) {
  if (!name_) {
    const auto release = [](const std::string* unused) {
      names_in_use().erase(*unused);
      delete unused;
    };
    name_ = {new std::string(name), release};
    names_in_use().emplace(*name_, name_);
  }
}

std::size_t SharedName::count() { return names_in_use().size(); }

}  // namespace cpuwarden
