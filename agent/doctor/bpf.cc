#include "agent/base/text.h"
#include "agent/doctor/doctor.h"
#include "agent/node/state/snapshot.h"
#include "agent/tracing/bpf_programs.h"

namespace cpuwarden {
namespace {

using enum Prerequisite::State;

Prerequisite kernel(const BpfEnvironment& environment, Prerequisite::State lacking) {
  const std::string linux_release = "Linux " + environment.release;
  if (environment.is_older_than(5, 14)) {
    return {"kernel", lacking, linux_release + " is too old for the BPF programs",
            "Use Linux 5.14 or later, or pass --bpf off."};
  }
  if (!ring_buffer_is_safe()) {
    return {"kernel", kLimited, linux_release + " with PREEMPT_RT; cgroups are polled each second",
            "Use a kernel with the fix for CVE-2024-50138, which makes its ring buffer safe."};
  }
  return {"kernel", kOk, linux_release};
}

Prerequisite btf(const BpfEnvironment& environment, Prerequisite::State lacking) {
  return environment.has_btf
             ? Prerequisite{"btf", kOk, "/sys/kernel/btf/vmlinux"}
             : Prerequisite{"btf", lacking, "/sys/kernel/btf/vmlinux is missing",
                            "Use a kernel built with CONFIG_DEBUG_INFO_BTF, or pass --bpf off."};
}

Prerequisite capabilities(const BpfEnvironment& environment, Prerequisite::State lacking) {
  if (environment.missing_capabilities.empty()) {
    return {"capabilities", kOk, "enough to load BPF"};
  }
  return {"capabilities", lacking,
          "this process lacks " + join(environment.missing_capabilities, " and "),
          "Run as root. In a pod, add BPF and PERFMON to securityContext.capabilities."};
}

Prerequisite pid_namespace(const BpfEnvironment& environment) {
  if (environment.in_host_pid_namespace) {
    return {"pid_namespace", kOk, "the host's"};
  }
  return {"pid_namespace", kLimited,
          "not the host's; a task that has held its CPU since before the agent started counts as "
          "unknown until it switches",
          "hostPID: true ends that, but shows the agent other pods' processes."};
}

// Seccomp, SELinux and lockdown show only when tried. Nothing is attached, so nothing runs.
Prerequisite trial_load(const TracingOptions& options, const CgroupLayout& layout,
                        Prerequisite::State lacking) {
  BpfOptions wanted{.cpuset_is_v1 = layout.v1,
                    .slots = options.bpf_slots,
                    .records_stalls = options.stalls.is_on,
                    .splits_waits = options.waits.is_on};
  const auto programs = BpfPrograms::load(wanted);
  if (programs) {
    return {"bpf", kOk, "the programs load"};
  }
  if (std::exchange(wanted.records_stalls, false) && BpfPrograms::load(wanted)) {
    return {"bpf", kLimited, "all but the stall recorder load: " + programs.error().message,
            "Mend that, or pass --stalls off."};
  }
  return {"bpf", lacking, programs.error().message,
          "Mend that, or pass --bpf off to do without CPU time and intruders."};
}

Prerequisite running_programs(const TracingOptions& options, const Snapshot& snapshot,
                              Prerequisite::State lacking) {
  if (!snapshot.sources.ok(Source::kBpf)) {
    return {"bpf", lacking, snapshot.sources[Source::kBpf].detail,
            "Mend that and restart the agent, or pass --bpf off."};
  }
  if (options.stalls.is_on && !snapshot.stalls_unrecorded_because.empty()) {
    return {"bpf", kLimited,
            "all but the stall recorder run: " + snapshot.stalls_unrecorded_because,
            "Mend that and restart the agent, or pass --stalls off."};
  }
  if (options.waits.is_on && !snapshot.waits_unrecorded_because.empty()) {
    return {"bpf", kLimited, "waits are not recorded: " + snapshot.waits_unrecorded_because,
            "Mend that and restart the agent, or pass --waits off."};
  }
  return {"bpf", kOk, "the programs run"};
}

Prerequisite stall_tracepoints(const TracingOptions& options) {
  if (!options.stalls.is_on) {
    return {"stalls", kUnused, "turned off by --stalls off"};
  }
  static const std::vector<std::string> kUnseen = StallPrograms::unseen_on_this_kernel();
  return kUnseen.empty()
             ? Prerequisite{"stalls", kOk, "the kernel has a tracepoint for every cause"}
             : Prerequisite{"stalls", kLimited,
                            "the kernel has no tracepoint for: " + join(kUnseen, ", "),
                            "The other causes are recorded. Linux 6.5 on x86 has them all."};
}

}  // namespace

// Hyper-V delivers its timer and its devices' interrupts on vectors of its own.
Prerequisites examine_hypervisor(const TracingOptions& options, const HostPaths& paths) {
  bool is_hyper_v = false;
  std::ignore = read_lines(paths.procfs + "/interrupts", kFileLimit, [&](std::string_view line) {
    is_hyper_v = is_hyper_v || trim(line).starts_with("HVS:") || trim(line).starts_with("HRE:");
  });
  if (!is_hyper_v || options.bpf == BpfMode::kOff || !options.stalls.is_on) {
    return {};
  }
  return {
      {"hypervisor", kLimited,
       "Hyper-V's timer and device interrupts fire no tracepoint, so they are missing from stalls",
       "Count them in the rows HVS and HYP of /proc/interrupts. Tasks and softirqs are recorded."}};
}

Prerequisites examine_bpf(const TracingOptions& options, const BpfEnvironment& environment,
                          const CgroupLayout& layout, const Snapshot* running) {
  if (options.bpf == BpfMode::kOff) {
    return {{"bpf", kUnused, "turned off by --bpf off"}};
  }
  const Prerequisite::State lacking = options.bpf == BpfMode::kRequired ? kFailed : kLimited;
  Prerequisites prerequisites = {kernel(environment, lacking), btf(environment, lacking),
                                 capabilities(environment, lacking), pid_namespace(environment)};
  if (running != nullptr) {
    prerequisites.push_back(running_programs(options, *running, lacking));
  } else if (environment.is_older_than(5, 14) || !environment.has_btf ||
             !environment.missing_capabilities.empty()) {
    prerequisites.push_back({"bpf", lacking,
                             "not tried; without it there is no CPU time and no intruders",
                             "See the lines above."});
  } else if (!layout.live) {
    prerequisites.push_back({"bpf", lacking,
                             "not tried, since the cgroup folder is not this kernel's",
                             "Check --path.rootfs and --path.cgroupfs."});
  } else {
    prerequisites.push_back(trial_load(options, layout, lacking));
  }
  if (environment.has_btf) {
    prerequisites.push_back(stall_tracepoints(options));
  }
  return prerequisites;
}

}  // namespace cpuwarden
