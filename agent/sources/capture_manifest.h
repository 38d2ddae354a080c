// The file that marks a folder as a capture, and says what its other files can't show.
#pragma once

#include "agent/sources/common/source_options.h"

namespace cpuwarden {

struct Capture;

void add_manifest(Capture& capture);

// If the rootfs is a capture, fills in what was not given as a flag.
Status apply_manifest(SourceOptions& options);

}  // namespace cpuwarden
