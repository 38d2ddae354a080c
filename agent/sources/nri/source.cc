#include "agent/sources/nri/source.h"

#include "agent/sources/common/capture.h"
#include "agent/sources/common/parsed_file.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/nri/nri_cache.h"

namespace cpuwarden {
namespace {

SourceReader nri_reader(const SourceOptions& options) {
  return [path = options.paths.folder(kNriFolder) + "/cache",
          file = ParsedFile<NriLedger>()](Snapshot& snapshot) mutable {
    Result<NriLedger> ledger = file.read(path, snapshot.now.wall, parse_nri_cache);
    if (ledger) {
      ledger->age = file.age(snapshot.now.wall);
    }
    store_reading(std::move(ledger), snapshot.nri_ledger, snapshot.sources[Source::kNri]);
  };
}

void capture_nri(Capture& capture) {
  if (!capture.sources.ok(Source::kNri)) {
    return;
  }
  NriLedger ledger = capture.snapshot.nri_ledger;
  for (auto& [id, container] : ledger.containers) {
    container.name = capture.names.of(NameOf::kContainer, container.name);
  }
  capture.tar.add_file("var/lib/nri-resource-policy/cache", format_nri_cache(ledger));
}

std::string describe_nri(const Snapshot& snapshot) {
  return "policy " + snapshot.nri_ledger.policy;
}

}  // namespace

SourceModule nri_source() {
  return {.source = Source::kNri,
          .stage = Stage::kLedgers,
          .make_reader = nri_reader,
          .capture = capture_nri,
          .advice = {.remedy = "Let the agent read the policy's cache as root, or set --path.nri.",
                     .exists_only =
                         "with an NRI resource policy, if /var/lib/nri-resource-policy is mounted",
                     .describe = describe_nri}};
}

}  // namespace cpuwarden
