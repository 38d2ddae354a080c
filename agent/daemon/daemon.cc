#include "agent/daemon/daemon.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>

#include "agent/base/version.h"
#include "agent/io/clock.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

UniqueFd block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace

Daemon::Daemon() : stop_signals_(block_stop_signals()), store_(read_clocks().monotonic) {}

Status Daemon::listen(const WebOptions& web, bool has_counters) {
  auto server = HttpServer::start(web, store_, has_counters ? &sample_request_ : nullptr);
  if (!server) {
    return propagate(server);
  }
  address_ = {web.listen.host, std::to_string(server->port())};
  server_ = std::move(*server);
  return {};
}

void Daemon::run(DaemonService service) {
  service_ = std::move(service);
  log::info(
      "listening",
      {{"version", std::string(version())}, {"host", address_.host}, {"port", address_.port}});
  std::vector<pollfd> waits = {{.fd = stop_signals_.get(), .events = POLLIN},
                               {.fd = sample_request_.fd(), .events = POLLIN}};
  for (const int fd : service_.event_fds) {
    waits.push_back({.fd = fd, .events = POLLIN});
  }
  Instant next = service_.step(false);
  while (true) {
    const Duration wait = std::clamp<Duration>(next - read_clocks().monotonic, 0s, 1h);
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(wait);
    const int ready = poll(waits.data(), waits.size(), static_cast<int>(timeout.count()));
    if (waits.front().revents != 0) {
      return;
    }
    const int requests = waits[1].revents != 0 ? 1 : 0;
    if (ready > requests || read_clocks().monotonic >= next) {
      next = service_.step(ready > requests);
    }
    if (requests > 0) {
      publish_counters();
    }
  }
}

void Daemon::publish(std::shared_ptr<const Audit> audit, const FindingChanges& changes) {
  log_health(report_.audit.get(), *audit);
  log_findings(changes);
  report_.audit = std::move(audit);
  publish_counters();
}

void Daemon::publish_counters() {
  const Instant now = read_clocks().monotonic;
  report_.observation =
      std::make_shared<Observation>(service_.observe ? service_.observe(now) : Observation{});
  store_.publish(report_, now);
  sample_request_.fulfil(now);
}

}  // namespace cpuwarden
