#include <poll.h>

#include "agent/app/announcer.h"
#include "agent/app/audit_schedule.h"
#include "agent/app/auditor.h"
#include "agent/app/commands.h"
#include "agent/app/heap_trimmer.h"
#include "agent/app/log.h"
#include "agent/app/saved_findings.h"
#include "agent/kernel/procfs.h"
#include "agent/kubelet/checkpoint_watch.h"

namespace cpuwarden {
namespace {

constexpr Duration kPoll = 1s;
constexpr Duration kWatchJournal = 2s;

class Loop {
 public:
  Loop(const Options& options, Auditor& auditor, ReportBoard& board, Doorbell& doorbell)
      : options_(options),
        auditor_(auditor),
        board_(board),
        doorbell_(doorbell),
        boot_id_(read_host(options.paths).boot_id),
        checkpoints_(options.paths.kubelet),
        announcer_(options.post_events ? auditor.api() : nullptr) {}

  void run_until(const UniqueFd& stop) {
    resume();
    std::vector<pollfd> waits = {{.fd = stop.get(), .events = POLLIN},
                                 {.fd = doorbell_.fd(), .events = POLLIN},
                                 {.fd = checkpoints_.fd(), .events = POLLIN}};
    for (const int fd : auditor_.event_fds()) {
      waits.push_back({.fd = fd, .events = POLLIN});
    }
    const Duration tick = tick_interval();
    while (true) {
      if (const Now now = read_clocks(); now.monotonic >= schedule_.next()) {
        audit(now);
      }
      if (const Now now = read_clocks(); now.monotonic >= next_tick_) {
        react(now, false);
        next_tick_ = now.monotonic + tick;
      }
      const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(
          std::min(schedule_.next(), next_tick_) - read_clocks().monotonic);
      const int ready =
          poll(waits.data(), waits.size(), std::max(0, static_cast<int>(timeout.count())));
      if (waits.front().revents != 0) {
        return;
      }
      const int rings = waits[1].revents != 0 ? 1 : 0;
      if (ready > rings) {
        const Now now = read_clocks();
        react(now, checkpoints_.take_change());
        next_tick_ = std::min(next_tick_, now.monotonic + kPoll);  // every hint is used twice
      }
      if (rings > 0) {
        publish(read_clocks());
      }
    }
  }

 private:
  Duration tick_interval() {
    if (auditor_.event_fds().front() < 0) {  // there are no cgroup events
      return kPoll;
    }
    return options_.correct_epp && !options_.dry_run ? kWatchJournal : Observer::kFollowInterval;
  }

  void resume() {
    remove_drafts(options_.state_folder, read_clocks().wall);
    if (const auto findings = load_findings(options_.state_folder, boot_id_)) {
      auditor_.resume(*findings, read_clocks());
      previous_.findings = *findings;
    } else {
      log::warn("earlier findings start afresh", {{"cause", findings.error().message}});
    }
  }

  void react(Now now, bool ledger_changed) {
    if (auditor_.react(now, ledger_changed)) {
      schedule_.mark_dirty(now.monotonic);
    }
    announcer_.corrections(auditor_.take_corrections(), auditor_.snapshot());
  }

  void publish(Now now) {
    report_.observation = std::make_shared<Observation>(auditor_.observe(now));
    board_.post(report_, now.monotonic);
    doorbell_.posted(now.monotonic);
  }

  void audit(Now now) {
    // So that no scrape waits for the audit, and time is booked before a gone container's name
    // goes.
    if (report_.audit) {
      publish(now);
    }
    checkpoints_.renew();
    const auto audit =
        std::make_shared<Audit>(auditor_.audit(now, schedule_.depth_at(now.monotonic)));
    schedule_.audited(now.monotonic, auditor_.tracker().next_due());
    log_health(report_.audit.get(), *audit);
    const auto changes =
        FindingChanges::between(report_.audit ? *report_.audit : previous_, *audit);
    announcer_.findings(changes, auditor_.snapshot());
    announcer_.ignored_annotations(auditor_.snapshot());
    announcer_.corrections(auditor_.take_corrections(), auditor_.snapshot());
    if (!changes.empty() || !could_save_ ||
        (!audit->findings.empty() && !has_saved_findings(options_.state_folder))) {
      save(audit->findings);
    }
    report_.audit = audit;
    publish(read_clocks());
    heap_.trim_if_shrunk();
    log::debug("audited", {{"took", format_duration(read_clocks().monotonic - now.monotonic)}});
  }

  void save(const std::vector<Finding>& findings) {
    const Status saved = save_findings(options_.state_folder, boot_id_, findings);
    if (std::exchange(could_save_, saved.has_value()) && !saved) {
      log::warn("open findings will not survive a restart; --path.state must be a writable folder",
                {{"cause", saved.error().message}});
    }
  }

  const Options& options_;
  Auditor& auditor_;
  ReportBoard& board_;
  Doorbell& doorbell_;
  std::string boot_id_;
  CheckpointWatch checkpoints_;
  Announcer announcer_;
  AuditSchedule schedule_;
  HeapTrimmer heap_;
  Instant next_tick_;
  Audit previous_;  // as the process before this one left it
  Report report_;
  bool could_save_ = true;
};

// False if the agent may not go on.
bool start_bpf(const Options& options, Auditor& auditor) {
  if (options.bpf == BpfMode::kOff) {
    return true;
  }
  const Status started = auditor.start_bpf();
  if (!started && options.bpf == BpfMode::kRequired) {
    log::error("cannot start: --bpf is required", {{"cause", started.error().message}});
    return false;
  }
  if (!started) {
    log::warn("running without BPF: polling cgroups, with no CPU time and no intruders",
              {{"cause", started.error().message}});
  } else if (const Status writers = options.bpf_writers ? auditor.start_writer_watch() : Status{};
             !writers) {
    log::info("findings will not name their writer", {{"cause", writers.error().message}});
  }
  return true;
}

}  // namespace

int run_command(const Options& options) {
  const UniqueFd stop = stop_signals();
  Auditor auditor(options);
  ReportBoard board(read_clocks().monotonic);
  Doorbell doorbell;
  const auto server = HttpServer::start(options.listen, board, &doorbell);
  if (!server) {
    log::error("cannot start", {{"cause", server.error().message}});
    return kExitFailed;
  }
  if (!start_bpf(options, auditor)) {
    return kExitFailed;
  }
  if (options.correct_epp && !options.settings.epp.declared() && auditor.api() == nullptr &&
      options.object_files.empty()) {
    log::warn("--correct epp writes nothing until EPP is declared; see --epp.shared");
  }
  log_listening(options.listen, *server);
  Loop(options, auditor, board, doorbell).run_until(stop);
  log::info(options.correct_epp ? "stopped; EPP stays as it is until `cpuwarden revert`"
                                : "stopped");
  return kExitOk;
}

}  // namespace cpuwarden
