#pragma once

#include <memory>
#include <optional>

#include "agent/kube/saved_objects.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/common/source_options.h"
#include "agent/sources/objects/api_thread.h"
#include "agent/sources/objects/saved_view.h"

namespace cpuwarden {

// Empty if there is no API server to ask.
std::optional<Connection> connection_for(const SourceOptions& options, bool replay);

// Where API objects come from: saved files, the API server, or nowhere.
class ObjectSource {
 public:
  ObjectSource(const SourceOptions& options, std::string node, bool replay);

  // Adds the UIDs of the pods that came, changed or went. True if anything else has changed.
  bool read(Snapshot& snapshot, std::set<std::string>& changed_pods);
  // Null without an API server.
  ApiThread* api() { return api_.get(); }

 private:
  std::string node_;
  bool is_capture_1_;
  std::optional<SavedObjects> saved_;
  std::unique_ptr<ApiThread> api_;
  std::shared_ptr<const ObjectView> taken_;
};

}  // namespace cpuwarden
