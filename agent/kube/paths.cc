#include "agent/kube/paths.h"

#include "agent/kube/api.h"

namespace cpuwarden {
namespace {

constexpr int kPageSize = 500;

std::string collection_path(const ObjectType& type, const std::string& ns) {
  return fmt::format("{}/{}{}/{}", type.group.empty() ? "/api" : "/apis/" + type.group,
                     url_encode(type.version), ns.empty() ? "" : "/namespaces/" + url_encode(ns),
                     type.resource);
}

std::string parameter(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, url_encode(value));
}

std::string selectors_of(const Collection& collection) {
  return parameter("fieldSelector", collection.field_selector) +
         parameter("labelSelector", collection.label_selector);
}

}  // namespace

std::string Collection::page_path(std::string_view continuation) const {
  return fmt::format("{}?limit={}{}{}", collection_path(type, ns), kPageSize, selectors_of(*this),
                     parameter("continue", continuation));
}

std::string Collection::watch_path(std::string_view resource_version, long seconds) const {
  return fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}{}{}",
                     collection_path(type, ns), seconds, selectors_of(*this),
                     parameter("resourceVersion", resource_version));
}

std::string object_path(const ObjectRef& object) {
  return collection_path(object.type, object.ns) + "/" + url_encode(object.name);
}

}  // namespace cpuwarden
