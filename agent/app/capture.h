// The parts of a capture. Each file goes to its usual place, wherever it was read from.
#pragma once

#include <string>

#include "agent/app/options.h"
#include "agent/io/json_filter.h"
#include "agent/io/tar_writer.h"
#include "agent/model/pseudonyms.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {

class Api;

inline constexpr const char* kCapturedSettings = "cpuwarden-kubelet.json";

struct Capture {
  const Options& options;
  const Snapshot& snapshot;  // of files only
  Pseudonyms names{options.anonymize};
  TarWriter tar{snapshot.now.wall};
  Sources sources = snapshot.sources;

  // What can't be read is left out; if a check needs it, its source is in error already.
  void copy(const std::string& from, const std::string& to);
  // For a JSON string that holds a name, and for keys that do.
  JsonRewrite renamed(NameOf kind);
  JsonRewrite with_keys_renamed(NameOf kind, JsonRewrite rewrite = &Json::dump);
};

void capture_machine(Capture& capture);
void capture_cgroups(Capture& capture);
void capture_kubelet(Capture& capture);
void capture_cni(Capture& capture);
// `api` is null without API access. Fails on an --objects file that can't be used.
Status capture_objects(Capture& capture, Api* api);

}  // namespace cpuwarden
