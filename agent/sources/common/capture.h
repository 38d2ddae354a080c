// The parts of a capture. Each file goes to its usual place, wherever it was read from.
#pragma once

#include <string>

#include "agent/io/json_filter.h"
#include "agent/io/tar_writer.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/common/pseudonyms.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

class Api;

inline constexpr const char* kCapturedSettings = "cpuwarden-kubelet.json";

struct Capture {
  const SourceOptions& options;
  const Snapshot& snapshot;  // without API objects
  Api* api = nullptr;        // null without API access
  Pseudonyms names{false};
  TarWriter tar{snapshot.now.wall};
  Sources sources = snapshot.sources;
  StringMap node_labels;  // set once the objects are captured
  Status status;          // a failure here means that nothing may be saved

  // What can't be read is left out; if a check needs it, its source is in error already.
  void copy(const std::string& from, const std::string& to);
  // For a JSON string that holds a name, and for keys that do.
  JsonRewrite renamed(NameOf kind);
  JsonRewrite with_keys_renamed(NameOf kind, JsonRewrite rewrite = &Json::dump);
};

}  // namespace cpuwarden
