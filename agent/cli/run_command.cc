#include "agent/cli/commands.h"
#include "agent/daemon/node/node_service.h"
#include "agent/doctor/self_examination.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

// False if the agent may not go on.
bool start_bpf(const TracingOptions& options, HostInput& input) {
  if (options.bpf == BpfMode::kOff) {
    return true;
  }
  const Status started = input.start_bpf();
  if (!started && options.bpf == BpfMode::kRequired) {
    log::error("cannot start: --bpf is required", {{"cause", started.error().message}});
    return false;
  }
  if (!started) {
    log::warn("running without BPF: polling cgroups, with no CPU time and no intruders",
              {{"cause", started.error().message}});
  } else if (const Status writers = options.bpf_writers ? input.start_writer_watch() : Status{};
             !writers) {
    log::info("findings will not name their writer", {{"cause", writers.error().message}});
  }
  return true;
}

}  // namespace

int run_command(const Options& options) {
  // The daemon's server uses both until it stops, so they are declared first.
  StateRequest state_request;
  SelfExamination self(options, state_request);
  Daemon daemon;
  daemon.add_slow_route("/api/v1/preflight", {[&](const SlowQuestion& question) {
                          return self.preflight(question.query);
                        }});
  daemon.add_slow_route("/api/v1/doctor", {[&](const auto&) { return self.doctor(); }});
  daemon.add_slow_route(
      "/api/v1/isolation",
      {.answer = [&](const auto&) { return self.isolation(); }, .only_with = "reread"});
  HostInput input(options);
  if (const Status listening = daemon.listen(options.web, /*has_counters=*/true); !listening) {
    log::error("cannot start", {{"cause", listening.error().message}});
    return kExitFailed;
  }
  if (!start_bpf(options, input)) {
    return kExitFailed;
  }
  const bool writes_epp = options.corrects(kEppAction);
  if (writes_epp && !options.settings.epp.declared() && input.api() == nullptr &&
      options.object_files.empty()) {
    log::warn("--correct epp writes nothing until EPP is declared; see --epp.shared");
  }
  if (options.keeps_node_condition && input.api() == nullptr) {
    log::warn("--node-condition does nothing without the live API; see --kubeconfig");
  }
  NodeService(options, input, daemon, state_request).run();
  log::info(writes_epp ? "stopped; EPP stays as it is until `cpuwarden revert`" : "stopped");
  return kExitOk;
}

}  // namespace cpuwarden
