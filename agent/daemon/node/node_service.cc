#include "agent/daemon/node/node_service.h"

#include "agent/daemon/node/history_routes.h"
#include "agent/daemon/node/throttling_route.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"

namespace cpuwarden {

NodeService::NodeService(const AgentOptions& options, HostInput& input, Daemon& daemon,
                         StateRequest& state_request)
    : options_(options),
      input_(input),
      daemon_(daemon),
      state_request_(state_request),
      checkpoints_(options.paths.kubelet),
      notifier_(options.post_events ? input.api() : nullptr),
      condition_(options.keeps_node_condition ? input.api() : nullptr),
      history_(options),
      audit_thread_(Auditor(options)),
      reactor_(options, input, input.first_snapshot(),
               {.submit = std::bind_front(&AuditThread::submit, &audit_thread_),
                .publish = std::bind_front(&NodeService::publish, this),
                .report_correction = [this](const Correction& made) {
                  notifier_.correction(made, reactor_.snapshot());
                  history_.correction(made);
                }}) {
  if (!options.correctors.empty() && !options.dry_run) {
    journal_watch_.emplace(options.state_folder);
  }
  if (Tracer* tracer = input.tracer()) {
    history_.restore_stalls(*tracer);
  }
  daemon.add_slow_route("/api/v1/throttling", throttling_route(options.paths.cgroupfs));
  for (auto& [path, route] : history_routes(history_.store())) {
    daemon.add_slow_route(path, std::move(route));
  }
}

void NodeService::run() {
  remove_drafts(options_.state_folder, read_clocks().wall);
  reactor_.persist_findings(read_clocks());
  std::vector<int> fds = input_.event_fds();
  fds.insert(fds.end(), {checkpoints_.fd(), audit_thread_.fd(), state_request_.fd(),
                         journal_watch_ ? journal_watch_->fd() : -1});
  daemon_.run({.event_fds = fds,
               .step = std::bind_front(&NodeService::step, this),
               .observe = std::bind_front(&NodeService::observe, this)});
  state_request_.close();
  observe(read_clocks().monotonic);  // so that the history has the last stalls
}

Instant NodeService::step(bool has_events) {
  // Events come before an audit's result, so that its corrections are planned on the latest state.
  if (const Now now = read_clocks();
      has_events || now.monotonic >= std::min(next_tick(), reactor_.next_audit())) {
    reactor_.handle_events(now, checkpoints_.take_change());
    last_tick_ = now.monotonic;
    if (journal_watch_) {
      journal_watch_->update(now.monotonic);
    }
  }
  if (has_events && state_request_.take()) {
    state_asked_at_ = read_clocks().monotonic;
    reactor_.request_audit(state_asked_at_);
    if (state_request_.take_reread()) {
      reactor_.request_reread();
    }
  }
  if (auto result = audit_thread_.take_result()) {
    reactor_.finish_audit(std::move(*result), read_clocks());
  } else if (const Now now = read_clocks(); now.monotonic >= reactor_.next_audit()) {
    checkpoints_.renew();
    audit_started_ = now.monotonic;
    reactor_.begin_audit(now);
  }
  pass_on_readings();
  return std::min(next_tick(), reactor_.next_audit());
}

Observation NodeService::observe(Instant now) {
  Observation observation = input_.observe(reactor_.snapshot(), now);
  pass_on_readings();
  observation.needed_limits = history_.store()->needed_limits(observation.usage);
  observation.history_ok = history_.store()->is_writable();
  observation.history_files_given_up = history_.store()->given_up();
  observation.history_dropped = history_.store()->dropped();
  return observation;
}

void NodeService::pass_on_readings() {
  const LostTimeReadings readings = input_.take_readings();
  history_.readings(readings, read_clocks());
  notifier_.stalls(readings.stalls, reactor_.snapshot());
}

void NodeService::publish(std::shared_ptr<const Audit> audit, const FindingChanges& changes) {
  const FindingChanges news = news_.filter(changes, *audit, read_clocks().monotonic);
  history_.audit(daemon_.last_audit(), *audit, news, reactor_.snapshot().writes);
  condition_.update(*audit, read_clocks());
  input_.forget_gone_containers(reactor_.snapshot());
  daemon_.publish(audit, changes);
  if (audit_started_ >= state_asked_at_) {
    state_asked_at_ = Instant::max();
    state_request_.fulfil({reactor_.snapshot(), std::move(audit)});
  }
  notifier_.findings(news, reactor_.snapshot());
  heap_.trim_if_due(read_clocks().monotonic);
  log::debug("audited", {{"took", format_duration(read_clocks().monotonic - audit_started_)}});
}

Instant NodeService::next_tick() const {
  return std::min(input_.next_poll(last_tick_),
                  journal_watch_ ? journal_watch_->due() : Instant::max());
}

}  // namespace cpuwarden
