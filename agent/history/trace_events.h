#pragma once

#include "agent/history/search.h"

namespace cpuwarden {

// A timeline in the Trace Event format, which Perfetto and Chromium open. Each pod is a process,
// with a track for each of its exclusive CPUs and for each thread that waited long.
JsonObject trace_events(const FoundStalls& stalls, const FoundWaits& waits,
                        const FoundEvents& events);

}  // namespace cpuwarden
