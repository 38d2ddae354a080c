#include "agent/sources/crio/source.h"

#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/crio/crio_saved.h"

namespace cpuwarden {
namespace {

void read_crio(const HostPaths& paths, Snapshot& snapshot) {
  store_reading(read_crio_saved(paths), snapshot.crio_saved, snapshot.sources[Source::kCrio]);
}

void capture_crio(Capture& capture) {
  for (const SavedTuning& saved : capture.snapshot.crio_saved) {
    capture.tar.add_file(
        fmt::format("run/crio/cpu/cpu{}/{}", saved.cpu,
                    saved.resource == "governor" ? "cpufreq/scaling_governor"
                                                 : "power/pm_qos_resume_latency_us"),
        saved.value + '\n');
  }
  if (capture.sources.ok(Source::kCrio)) {
    capture.tar.add_folder("run/crio/cpu");
  }
}

}  // namespace

SourceModule crio_source() {
  return {.source = Source::kCrio,
          .make_detail_reader = stateless<read_crio>,
          .capture = capture_crio,
          .advice = {.remedy = "Let the agent read /run/crio/cpu.",
                     .exists_only = "with CRI-O, if /run/crio/cpu is mounted"}};
}

}  // namespace cpuwarden
