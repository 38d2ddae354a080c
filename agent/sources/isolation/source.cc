#include "agent/sources/isolation/source.h"

#include "agent/base/text.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/isolation/host_settings.h"

namespace cpuwarden {
namespace {

SourceReader isolation_reader(const SourceOptions& options) {
  return [reader = IsolationReader(options.paths)](Snapshot& snapshot) mutable {
    store_reading(reader.read(snapshot), snapshot.isolation, snapshot.sources[Source::kIsolation]);
  };
}

void capture_irq_steering(const HostIsolation& host, Capture& capture) {
  if (host.irqs.is_known()) {
    capture.tar.add_folder("proc/irq");
  }
  for (const MovableIrq& irq : host.irqs.value_or({})) {
    const std::string folder = fmt::format("proc/irq/{}/", irq.number);
    capture.tar.add_file(folder + "effective_affinity_list", irq.cpus.str() + '\n');
    capture.tar.add_folder(folder +
                           capture.names.of(NameOf::kDevice, join(split(irq.name, '/'), "_")));
  }
  if (const Irqbalance irqbalance = host.irqbalance.value_or({}); irqbalance.is_running) {
    capture.tar.add_file("etc/sysconfig/irqbalance",
                         irqbalance.banned
                             ? fmt::format("IRQBALANCE_BANNED_CPUS={}\n", irqbalance.banned->mask())
                             : "");
  }
}

void capture_rps(const HostIsolation& host, Capture& capture) {
  if (host.rps.is_known()) {
    capture.tar.add_folder("sys/class/net");
  }
  for (const auto& [path, cpus] : host.rps.value_or({})) {
    auto parts = split(std::string_view(path).substr(1), '/');
    const std::string interface = capture.names.of(NameOf::kInterface, parts.at(3));
    parts.at(3) = parts.front() == "sys" ? interface : parts.at(3);
    capture.tar.add_file(join(parts, "/"), cpus.mask() + '\n');
  }
}

// The files are written from what was read, since a kernel's command line can hold secrets.
void capture_isolation(Capture& capture) {
  const HostIsolation& host = capture.snapshot.isolation;
  capture_irq_steering(host, capture);
  capture_rps(host, capture);
  for (const auto& [file, mask] :
       {std::pair{"proc/irq/default_smp_affinity", &host.default_irq_affinity},
        {"sys/devices/virtual/workqueue/cpumask", &host.workqueue}}) {
    if (mask->is_known()) {
      capture.tar.add_file(file, mask->value().mask() + '\n');
    }
  }
  if (host.systemd.is_known()) {
    capture.tar.add_file("proc/1/status", fmt::format("Name:\tsystemd\nCpus_allowed_list:\t{}\n",
                                                      host.systemd.value().str()));
  }
  if (host.nohz_full.is_known()) {
    capture.tar.add_file("proc/cmdline", host.crio_steers_irqs
                                             ? "tuned.non_isolcpus= systemd.cpu_affinity=\n"
                                             : "ro\n");
  }
}

}  // namespace

SourceModule isolation_source() {
  return {.source = Source::kIsolation,
          .make_detail_reader = isolation_reader,
          .capture = capture_isolation,
          .advice = {Absence::kLimits, "Let the agent read the host's /proc/irq and /sys."}};
}

}  // namespace cpuwarden
