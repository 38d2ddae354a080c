#include "agent/sources/isolation/source.h"

#include "agent/base/text.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/isolation/host_settings.h"

namespace cpuwarden {
namespace {

SourceReader isolation_reader(const SourceOptions& options) {
  return [reader = IsolationReader(options.paths)](Snapshot& snapshot) mutable {
    snapshot.isolation = reader.read(snapshot);
    const auto& errors = snapshot.isolation.errors;
    snapshot.sources[Source::kIsolation] =
        errors.empty() ? SourceStatus::ok() : SourceStatus::error(errors.begin()->second);
  };
}

void capture_irq_steering(const HostIsolation& host, Capture& capture) {
  if (host.irqs.is_known()) {
    capture.tar.add_folder("proc/irq");
  }
  for (const DeviceIrq& irq : host.irqs.value_or({})) {
    if (!irq.is_gap()) {
      continue;
    }
    const std::string folder = fmt::format("proc/irq/{}/", irq.number);
    capture.tar.add_file(folder + "effective_affinity_list", irq.cpus.str() + '\n');
    // An anonymous capture has no counts to show that an interrupt is stuck outside its mask.
    const bool is_unproven = irq.steering == Steering::kStuck && capture.names.on();
    capture.tar.add_file(folder + "smp_affinity_list",
                         (is_unproven ? irq.cpus : irq.allowed).str() + '\n');
    capture.tar.add_file(folder + "affinity_hint",
                         irq.cpus.mask() + '\n');  // so that it reads as movable
    capture.tar.add_folder(folder +
                           capture.names.of(NameOf::kDevice, join(split(irq.name, '/'), "_")));
  }
  if (const Irqbalance irqbalance = host.irqbalance.value_or({}); irqbalance.is_running) {
    const std::string ban =
        irqbalance.bans_by_mask
            ? "IRQBALANCE_BANNED_CPUS=" + irqbalance.banned.value_or(CpuSet{}).mask()
            : "IRQBALANCE_BANNED_CPULIST=" + (irqbalance.banned.value_or(CpuSet{}).empty()
                                                  ? "-"
                                                  : irqbalance.banned.value_or(CpuSet{}).str());
    capture.tar.add_file(irqbalance.file.starts_with("/etc/default/") ? "etc/default/irqbalance"
                                                                      : "etc/sysconfig/irqbalance",
                         irqbalance.banned ? ban + '\n' : "");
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

void capture_idle_states(const HostIsolation& host, Capture& capture) {
  for (const auto& [cpu, idle] : host.deep_idle.value_or({})) {
    const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/cpuidle/state1/", cpu);
    capture.tar.add_file(folder + "name", idle.name + '\n');
    capture.tar.add_file(folder + "latency",
                         fmt::format("{}\n", idle.latency / std::chrono::microseconds(1)));
    capture.tar.add_file(folder + "usage", "1\n");
  }
}

void capture_host_cgroups(const HostIsolation& host, Capture& capture) {
  for (const auto& [name, cpus] : host.host_cgroups) {
    capture.tar.add_file(fmt::format("sys/fs/cgroup/{}/cpuset.cpus.effective",
                                     capture.names.of(NameOf::kCgroup, name)),
                         cpus.str() + '\n');
  }
}

// The files are written from what was read, since a kernel's command line can hold secrets.
void capture_isolation(Capture& capture) {
  const HostIsolation& host = capture.snapshot.isolation;
  capture_irq_steering(host, capture);
  capture_rps(host, capture);
  capture_idle_states(host, capture);
  capture_host_cgroups(host, capture);
  if (host.kernel > 0) {
    capture.tar.add_file("proc/sys/kernel/osrelease",
                         fmt::format("{}.{}\n", host.kernel / 1000, host.kernel % 1000));
  }
  for (const auto& [file, mask] :
       {std::pair{"proc/irq/default_smp_affinity", &host.default_irq_affinity},
        {"sys/devices/virtual/workqueue/cpumask", &host.workqueue}}) {
    if (mask->is_known()) {
      capture.tar.add_file(file, mask->value().mask() + '\n');
    }
  }
  if (host.systemd.is_known()) {
    capture.tar.add_file(
        "proc/1/status",
        fmt::format("Name:\tsystemd\nCpus_allowed_list:\t{}\n",
                    (host.systemd.value() | housekeeping_cpus(capture.snapshot)).str()));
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
