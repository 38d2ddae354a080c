// One node's objects from saved files, in place of the API.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/kube/saved_objects.h"
#include "agent/node/state/objects.h"

namespace cpuwarden {

ObjectView read_saved_view(const std::vector<std::string>& paths, const std::string& node,
                           const ObjectVisitor& also_visit = {});

class SavedObjects {
 public:
  explicit SavedObjects(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  // Reads the files again if one of them has changed.
  std::shared_ptr<const ObjectView> view(const std::string& node);

 private:
  std::vector<std::string> paths_;
  std::vector<WallTime> modified_;
  std::shared_ptr<const ObjectView> view_;
};

}  // namespace cpuwarden
