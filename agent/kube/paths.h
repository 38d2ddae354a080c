#pragma once

#include <string>
#include <string_view>

#include "agent/base/kubernetes.h"

namespace cpuwarden {

// The objects of one type, or those of them that the selectors and the namespace choose.
struct Collection {
  ObjectType type;
  std::string field_selector;
  std::string label_selector;
  std::string ns;  // empty for all

  static Collection named(ObjectType type, const std::string& name) {
    return {std::move(type), "metadata.name=" + name};
  }

  // With no resourceVersion, so a consistent read.
  [[nodiscard]] std::string page_path(std::string_view continuation) const;
  // From the API server's cache, which may be behind and sends all objects in one page.
  [[nodiscard]] std::string cached_list_path() const {
    return page_path("") + "&resourceVersion=0";
  }
  [[nodiscard]] std::string watch_path(std::string_view resource_version, long seconds) const;
  bool operator==(const Collection&) const = default;
};

std::string object_path(const ObjectRef& object);

}  // namespace cpuwarden
