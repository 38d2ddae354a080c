#include <unistd.h>

#include "agent/base/text.h"
#include "agent/cli/capture_history.h"
#include "agent/cli/commands.h"
#include "agent/daemon/node/inline_auditor.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/io/output.h"
#include "agent/kube/blocking_api.h"
#include "agent/sources/capture_manifest.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

Status check_destination(const std::string& file) {
  if (file == "-") {
    return isatty(STDOUT_FILENO) == 0
               ? Status{}
               : fail(
                     "standard output is a terminal; redirect it, and use kubectl exec without -t");
  }
  if (exists(file)) {
    return fail("{} exists; remove it, or give another name", file);
  }
  const Status writable = may_write(file.substr(0, file.rfind('/') + 1) + ".");
  return writable
             ? writable
             : fail("{}; give another place, or - for standard output", writable.error().message);
}

void warn_of_gaps(const Sources& sources) {
  for (const Source source : kNodeSources) {
    const bool is_vital =
        source == Source::kCgroups || source == Source::kKubeletCpu || source == Source::kPods;
    if (sources.failed(source) || (is_vital && !sources.ok(source))) {
      log::warn("captured without a source",
                {{"source", std::string(name_of(source))}, {"cause", sources[source].detail}});
    }
  }
}

Result<std::string> build_archive(const Options& options) {
  InlineAuditor auditor(options);
  auditor.audit(read_clocks());
  const Snapshot& snapshot = auditor.snapshot();
  if (const auto cpus = file_info(options.paths.cpus()); !cpus) {
    return fail("{}; check --path.rootfs and --path.sysfs", cpus.error().message);
  }
  const auto connection = connection_for(options, snapshot.settings.replay);
  const auto api = connection ? std::make_unique<BlockingApi>(*connection) : nullptr;
  Capture capture{options, snapshot, api.get(), Pseudonyms(options.anonymize)};
  if (const Status captured = capture_sources(capture); !captured) {
    return propagate(captured);
  }
  capture_history(capture);
  add_manifest(capture);
  warn_of_gaps(capture.sources);
  return capture.tar.finish();
}

int give_up(const Error& error, int exit_status) {
  log::error("nothing was captured", {{"cause", error.message}});
  return exit_status;
}

}  // namespace

int capture_command(const Options& options) {
  const std::string& file = options.capture_file;
  const Status allowed = check_destination(file);
  const auto archive = allowed ? build_archive(options) : propagate(allowed);
  if (!archive) {
    return give_up(archive.error(), kExitUnknown);
  }
  if (file == "-") {
    return print(*archive) ? kExitOk : kExitFailed;
  }
  if (const Status created = create_file(file, *archive); !created) {
    return give_up(created.error(), kExitFailed);
  }
  const bool printed = print(fmt::format(
      "wrote {} ({} KiB), {}\n", printable(file), (archive->size() + 1023) / 1024,
      options.anonymize ? "with names replaced" : "with real names; --anonymize replaces them"));
  return printed ? kExitOk : kExitFailed;
}

}  // namespace cpuwarden
