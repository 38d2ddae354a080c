#include "agent/kube/saved_objects.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/io/documents.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostBytes = 512 * kMebibyte;

Result<std::string> read_bytes(const std::string& path) {
  if (!is_stream(path)) {
    return read_file(path, kMostBytes);
  }
  const UniqueFd fd(path == "-" ? fcntl(0, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return fd ? read_all(fd, path, kMostBytes) : system_failure("open", path);
}

// The items of a typed list, such as a PodList, may leave out their type.
Status visit_object(Json object, ObjectType type, const ObjectVisitor& visit) {
  if (object.is_array()) {
    for (const Json item : object.items()) {
      if (Status status = visit_object(item, type, visit); !status) {
        return status;
      }
    }
    return {};
  }
  if (const std::string api = object["apiVersion"].text(); !api.empty()) {
    const std::size_t slash = api.find('/');
    type.group = slash == std::string::npos ? "" : api.substr(0, slash);
    type.version = api.substr(slash + 1);
  }
  std::string kind = object["kind"] ? object["kind"].text() : type.kind;
  if (kind.ends_with("List") && (object["items"] || !object["metadata"]["name"])) {
    type.kind = kind.substr(0, kind.size() - 4);
    return object["items"] ? visit_object(object["items"], type, visit) : Status{};
  }
  const bool is_named = object["metadata"]["name"] || object["metadata"]["generateName"];
  if (kind.empty() || type.version.empty() || !is_named) {
    return fail("{} lacks a kind, an apiVersion or a name; save objects with `kubectl get -o yaml`",
                excerpt(object.is_string() ? object.text() : object.dump()));
  }
  type.kind = std::move(kind);
  visit(type, object);
  return {};
}

}  // namespace

bool is_stream(const std::string& path) {
  return path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd/");
}

Status visit_saved_objects(const std::string& path, const ObjectVisitor& visit) {
  const auto bytes = read_bytes(path);
  if (!bytes) {
    return propagate(bytes);
  }
  const auto documents = parse_documents(*bytes);
  if (!documents) {
    return fail("{}: {}", path, documents.error().message);
  }
  if (documents->empty()) {
    return fail("{} is empty; did the export fail?", path);
  }
  for (const Document& document : *documents) {
    if (const Status status = visit_object(document.root(), {}, visit); !status) {
      return fail("{}: {}", path, status.error().message);
    }
  }
  return {};
}

}  // namespace cpuwarden
