#include "agent/sources/dra/source.h"

#include "agent/sources/common/capture.h"
#include "agent/sources/common/run_folder.h"
#include "agent/sources/dra/cdi_specs.h"
#include "agent/sources/dra/dra_checkpoint.h"
#include "agent/sources/kubelet/checkpoint_file.h"

namespace cpuwarden {
namespace {

SourceReader checkpoint_reader(const SourceOptions& options) {
  return [path = fmt::format("{}/{}", options.paths.kubelet, kDraCheckpointName),
          file = ParsedFile<DraCheckpoint>()](Snapshot& snapshot) mutable {
    store_checkpoint(file.read(path, snapshot.now.wall, parse_dra_checkpoint), Source::kKubeletDra,
                     snapshot.dra_checkpoint, snapshot);
  };
}

// The driver's files give a claim's CPUs, and the kubelet's checkpoint gives its pod.
Result<DraCpuLedger> if_complete(Result<DraCpuLedger> read, const Snapshot& snapshot) {
  if (!read && read.error().code == ENOENT && !snapshot.dra_checkpoint.cpu_claims.empty()) {
    return fail(
        "pods hold claims of {}, and /var/run/cdi is not there; mount it (the chart's "
        "neighbours.draCpu), or restart cpuwarden.service if that started before the driver",
        kDraCpuDriver);
  }
  if (read && read->claims.empty()) {
    return std::unexpected(Error{"no CPU claim is prepared", ENOENT});
  }
  if (read && !snapshot.sources.ok(Source::kKubeletDra)) {
    return fail("its claims' pods are not known: {}", snapshot.sources[Source::kKubeletDra].detail);
  }
  return read;
}

SourceReader cdi_reader(const SourceOptions& options) {
  return [paths = options.paths, reader = CdiReader()](Snapshot& snapshot) mutable {
    store_reading(if_complete(reader.read(run_folder(paths, "cdi"), snapshot.now.wall), snapshot),
                  snapshot.dra_ledger, snapshot.sources[Source::kDraCpu]);
  };
}

// The real file also holds the devices of every other driver.
void capture_dra_checkpoint(Capture& capture) {
  const std::string path = fmt::format("var/lib/kubelet/{}", kDraCheckpointName);
  if (capture.snapshot.malformed.contains(Source::kKubeletDra)) {
    capture.tar.add_file(path, "{");
  } else if (capture.sources.failed(Source::kKubeletDra)) {
    capture.tar.add_file(path, "{}");  // of no known format, so that `preflight` stays unsure
  } else if (capture.sources.ok(Source::kKubeletDra)) {
    DraCheckpoint checkpoint = capture.snapshot.dra_checkpoint;
    for (auto& [uid, claim] : checkpoint.cpu_claims) {
      claim.name = capture.names.of(NameOf::kClaim, claim.name);
    }
    capture.tar.add_file(path, format_dra_checkpoint(checkpoint));
  }
}

void capture_cdi(Capture& capture) {
  if (capture.sources.ok(Source::kDraCpu)) {
    capture.tar.add_file("run/cdi/dra.cpu.json",
                         format_cdi_spec(capture.snapshot.dra_ledger.claims));
  } else if (!capture.snapshot.dra_checkpoint.cpu_claims.empty()) {
    capture.tar.add_folder("run/cdi");
  }
}

}  // namespace

SourceModule kubelet_dra_source() {
  return {.source = Source::kKubeletDra,
          .stage = Stage::kLedgers,
          .make_reader = checkpoint_reader,
          .capture = capture_dra_checkpoint,
          .advice = {.remedy = "Check --path.kubelet, and that the agent runs as root.",
                     .exists_only = "where the kubelet supports DRA"}};
}

SourceModule dra_cpu_source() {
  return {
      .source = Source::kDraCpu,
      .stage = Stage::kLedgers,
      .make_reader = cdi_reader,
      .capture = capture_cdi,
      .advice = {.remedy = "Let the agent read /var/run/cdi. In the chart, set neighbours.draCpu.",
                 .exists_only = "while a pod holds a claim of the DRA CPU driver"}};
}

}  // namespace cpuwarden
