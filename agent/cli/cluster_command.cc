#include <malloc.h>

#include "agent/cli/commands.h"
#include "agent/cli/exit_status.h"
#include "agent/daemon/cluster_auditor.h"
#include "agent/daemon/daemon.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/io/output.h"
#include "agent/sources/objects/object_source.h"
#include "exporters/json_report.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

constexpr Duration kAuditInterval = 5s;
constexpr Duration kLongestOnce = 20min;  // past the longest grace of any check
constexpr int kLargeBlockBytes = 128 * 1024;

int audit_once(ClusterAuditor& auditor, const Options& options) {
  while (!auditor.has_listed()) {
    auditor.receive();
  }
  Audit audit = auditor.audit();
  std::set<std::string> awaited = auditor.tracker().pending_ids();
  if (!awaited.empty()) {
    log::info("something looks wrong; waiting to see if it lasts (--grace 0 does not wait)");
  }
  const Instant give_up =
      read_clocks().monotonic + std::max(kLongestOnce, 2 * options.settings.grace);
  while (!awaited.empty() && read_clocks().monotonic < give_up) {
    for (const Instant next = read_clocks().monotonic + 2s; read_clocks().monotonic < next;) {
      auditor.receive();
    }
    audit = auditor.audit();
    const std::set<std::string> still = auditor.tracker().pending_ids();
    std::erase_if(awaited, [&](const std::string& id) { return !still.contains(id); });
  }
  const bool printed =
      print(options.json ? findings_json(audit).str() + '\n' : render_text(audit, {}));
  return printed ? exit_status(audit, options) : kExitUnknown;
}

int serve(ClusterAuditor& auditor, const WebOptions& web, Daemon& daemon) {
  if (const Status listening = daemon.listen(web, /*has_counters=*/false); !listening) {
    log::error("cannot start", {{"cause", listening.error().message}});
    return kExitFailed;
  }
  Instant next_audit;
  const auto step = [&](bool /*has_events*/) {
    auditor.receive();
    const Instant now = read_clocks().monotonic;
    if (!auditor.has_listed()) {
      daemon.publish_counters();  // a long first list is no reason for /healthz to fail
    } else if (now >= next_audit) {
      const auto audit = std::make_shared<Audit>(auditor.audit());
      const Audit none;
      daemon.publish(audit,
                     FindingChanges::between(
                         daemon.last_audit() != nullptr ? *daemon.last_audit() : none, *audit));
      next_audit = now + kAuditInterval;
    }
    return auditor.is_live() ? now : next_audit;
  };
  daemon.run({.step = step});
  log::info("stopped");
  return kExitOk;
}

}  // namespace

int cluster_command(const Options& options) {
  // Left alone, glibc raises this threshold, and then never returns the memory of large reports and
  // scrapes.
  mallopt(M_MMAP_THRESHOLD, kLargeBlockBytes);  // NOLINT(concurrency-mt-unsafe): no threads yet
  const auto daemon = options.once ? nullptr : std::make_unique<Daemon>();
  const auto connection = connection_for(options, /*replay=*/false);
  if (!connection && options.object_files.empty()) {
    log::error("there is no cluster to audit; pass --kubeconfig or --objects");
    return kExitUnknown;
  }
  ClusterAuditor auditor(options, connection);
  return daemon ? serve(auditor, options.web, *daemon) : audit_once(auditor, options);
}

}  // namespace cpuwarden
