#include "agent/cli/flags.h"

#include <algorithm>

#include "agent/base/choice.h"
#include "agent/base/date.h"
#include "agent/correct/corrector_table.h"
#include "agent/io/clock.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"
#include "agent/report/preflight_verdict.h"
#include "agent/sources/capture_manifest.h"
#include "agent/sources/kubelet_config/config.h"
#include "agent/sources/nri/source.h"
#include "exporters/http/web_config.h"

namespace cpuwarden {
namespace {

using Text = std::string_view;
using Choices = std::initializer_list<Text>;

template <typename Value, typename Target>
Status store(const Result<Value>& parsed, Target& target) {
  if (!parsed) {
    return propagate(parsed);
  }
  target = static_cast<Target>(*parsed);
  return {};
}

template <typename Range = Choices>
Result<Text> chosen(Text value, const Range& choices) {
  const auto position = choice(value, choices);
  return position ? Result<Text>(value) : propagate(position);
}

template <typename Range = Choices, typename Take>
Status each_choice(Text list, const Range& choices, Take take) {
  for (const Text item : split(list, ',')) {
    const auto position = choice(trim(item), choices);
    if (!position) {
      return propagate(position);
    }
    take(trim(item), *position);
  }
  return {};
}

Result<Text> epp_name(Text value) {
  if (value == "default" || parse_number<int>(value)) {
    return fail("{} reads back as something else, so it can't be checked; use one of {}",
                excerpt(value), join(kEppNames, ", "));
  }
  return chosen(value, kEppNames);
}

Result<Text> not_empty(Text value) {
  return value.empty() ? fail("it needs a value") : Result<Text>(value);
}

// A mistyped path must not pass for a node that has nothing to report.
Result<Text> folder(Text path) {
  const auto info = file_info(std::string(path));
  if (!info) {
    return propagate(info);
  }
  if (!info->is_folder) {
    return fail("{} is not a folder; unpack an archive first", excerpt(path));
  }
  return path.substr(0, std::max<std::size_t>(1, path.find_last_not_of('/') + 1));
}

template <typename Number>
Result<Number> number_within(Text text, Number least, Number most) {
  const auto number = parse_number<Number>(text);
  if (!number || !(*number >= least && *number <= most)) {
    return fail("{} is not a number from {} to {}", excerpt(text), least, most);
  }
  return *number;
}

Result<Duration> duration_from(Text text, Duration least) {
  const auto duration = parse_duration(text);
  return !duration || *duration >= least
             ? duration
             : fail("{} is below the least value, {}", excerpt(text), format_duration(least));
}

Result<std::int64_t> history_size(Text text) {
  constexpr std::int64_t kLeast = std::int64_t{16} << 10U;
  constexpr std::int64_t kMost = std::int64_t{1} << 30U;
  const std::int64_t bytes = Quantity::parse(text).value_or(Quantity()).units();
  return bytes >= kLeast && bytes <= kMost
             ? Result<std::int64_t>(bytes)
             : fail("{} is not a size from 16Ki to 1Gi; write one like 32Mi", excerpt(text));
}

Result<Text> web_config_file(Text path) {
  const auto config = WebConfig::read(std::string(path), {});
  return config ? Result<Text>(path) : propagate(config);
}

Result<WallTime> past_time(Text text) { return parse_past_time(text, read_clocks().wall); }

Status add_namespaces(Text list, std::set<std::string>& namespaces) {
  for (const Text item : split(list, ',')) {
    const Text name = trim(item);
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != Text::npos) {
      return fail("{} is not the name of a namespace; list each one, with commas", excerpt(name));
    }
    if (!name.empty()) {
      namespaces.emplace(name);
    }
  }
  return {};
}

Status declare(Text value, Known<bool>& setting) {
  const auto position = choice(value, {"off", "on", "auto"});
  if (!position) {
    return propagate(position);
  }
  setting = value == "auto" ? Known<bool>() : Known<bool>(value == "on", "a flag");
  return {};
}

Status disable_sources(Text list, std::set<Source>& disabled) {
  std::vector<Text> names;
  for (const Source source : kClusterSources) {
    if (info_of(source).can_be_disabled) {
      names.push_back(name_of(source));
    }
  }
  return each_choice(list, names, [&](Text name, int) {
    disabled.insert(kAllSources.at(choice(name, kSourceNames).value()));
  });
}

Status refuse_contradictions(const Options& options) {
  const EppPolicy& epp = options.settings.epp;
  if (epp.shared.empty() && (!epp.exclusive.empty() || !epp.annotation_namespaces.empty())) {
    return fail("{} needs --epp.shared, or a CPU would keep its value after its pod has gone",
                epp.exclusive.empty() ? "--epp.annotation-namespaces" : "--epp.exclusive");
  }
  const std::span<const Source> scope =
      options.command == "cluster" ? kClusterSources : kNodeSources;
  for (const Source source : options.required) {
    if (std::ranges::find(scope, source) == scope.end()) {
      return fail("--require: {} is a source of {} only", name_of(source),
                  options.command == "cluster" ? "check" : "cluster");
    }
  }
  if (options.web.auth == WebAuth::kKubernetes && !options.web.reviewer) {
    return fail("--web.auth kubernetes needs the API; pass --kubeconfig, or run in a pod");
  }
  if (options.connection && !options.object_files.empty()) {
    return fail("--objects stands in for the API; drop it or --kubeconfig");
  }
  for (const Corrector& corrector : corrector_table()) {
    if (!options.corrects(corrector.name) || !corrector.api_repair) {
      continue;
    }
    if (options.settings.grace == Duration::zero()) {
      return fail("--correct {} needs a --grace above 0, or it would race the manager",
                  corrector.name);
    }
    if (!options.object_files.empty()) {
      return fail("--correct {} needs the live API; use --kubeconfig, not --objects",
                  corrector.name);
    }
  }
  return {};
}

// The variables let a command that is exec'd in the agent's pod see what the agent sees.
void locate_kubelet(const std::string& given_folder, Options& options) {
  if (std::string flags = environment("CPUWARDEN_KUBELET_FLAGS");
      !flags.empty() && !options.kubelet.flags) {
    options.kubelet.flags = std::move(flags);
  }
  HostPaths& paths = options.paths;
  const std::string given =
      given_folder.empty() ? environment("CPUWARDEN_KUBELET_DIR") : given_folder;
  if (!given.empty()) {
    paths.kubelet = given;
    if (exists(given + "/device-plugins")) {
      paths.device_plugins = given + "/device-plugins";
    }
  } else if (options.captured_settings.empty()) {
    const std::string root_dir = find_root_dir(paths, options.kubelet);
    paths.kubelet = root_dir.empty() ? paths.kubelet : paths.rootfs + root_dir;
    options.followed_root_dir = root_dir;
  }
}

}  // namespace

bool CommandInfo::takes(Text flag) const {
  return flag.starts_with("--log.") || std::ranges::any_of(flags, [&](Text set) {
           return std::ranges::count(words(set), flag) > 0;
         });
}

const std::vector<Flag>& all_flags() {
  static const std::string kCorrectHelp =
      fmt::format("What may be written (nothing), of:\n{}", join(corrector_names(), ","));
  // clang-format off
  static const std::vector<Flag> kFlags = {
    {"FILE", "FILE", "Arguments", "The tar.gz to create, or - for standard output",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.capture_file); }},
    {"ID", "ID", "Arguments", "The finding's id, as check or an alert gives it",
     [](Text v, ParsedFlags& d) { return store(not_empty(trim(v)), d.options.finding_id); }},

    {"--path.rootfs", "FOLDER", "Paths", "Prefix of host paths ($CPUWARDEN_ROOTFS, else /)",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.rootfs); }},
    {"--path.sysfs", "FOLDER", "Paths", "In place of ROOTFS/sys",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.sysfs); }},
    {"--path.procfs", "FOLDER", "Paths", "In place of ROOTFS/proc",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.procfs); }},
    {"--path.cgroupfs", "FOLDER", "Paths", "In place of ROOTFS/sys/fs/cgroup",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.cgroupfs); }},
    {"--path.kubelet", "FOLDER", "Paths", "In place of the kubelet's --root-dir under ROOTFS",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.overrides.kubelet); }},
    {"--path.cni-cache", "FOLDER", "Paths", "In place of ROOTFS/var/lib/cni/results",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.cni_cache); }},
    {"--path.cni-networks", "FOLDER", "Paths", "In place of ROOTFS/var/lib/cni/networks",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.cni_networks); }},
    {"--path.nri", "FOLDER", "Paths", "In place of ROOTFS/var/lib/nri-resource-policy",
     [](Text v, ParsedFlags& d) { return store(folder(v), d.overrides.moved[kNriFolder]); }},
    {"--path.state", "FOLDER", "Paths", "Journal, lock and history (/var/lib/cpuwarden)",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.state_folder); }},

    {"--kubelet.config", "PATH", "Kubernetes", "Config file or drop-in folder; repeatable",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.kubelet.paths.emplace_back()); }},
    {"--kubelet.flags", "FLAGS", "Kubernetes", "The kubelet's flags, where no unit shows them",
     [](Text v, ParsedFlags& d) { return store(Result<std::string>(v), d.options.kubelet.flags); }},
    {"--reserved-cpus", "CPUS", "Kubernetes", "In place of the kubelet's reserved CPUs",
     [](Text v, ParsedFlags& d) { return store(CpuSet::parse(v), d.options.kubelet.reserved_cpus); }},
    {"--target", "VERSION", "Kubernetes", "Judge a start under this release of the kubelet",
     [](Text v, ParsedFlags& d) { return store(parse_kubelet_release(v), d.options.next_minor); }},
    {"--kubeconfig", "FILE", "Kubernetes", "(the in-cluster account, else no API)",
     [](Text v, ParsedFlags& d) { return store(read_kubeconfig(std::string(v)), d.options.connection); }},
    {"--objects", "FILE", "Kubernetes", "Saved objects in place of the API; repeatable",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.object_files.emplace_back()); }},
    {"--events", "SWITCH", "Kubernetes", "Post Kubernetes Events: on or off (on)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"off", "on"}), d.options.post_events); }},
    {"--node-condition", "SWITCH", "Kubernetes", "Keep the Node's CpuwardenCritical: on or off (off)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"off", "on"}), d.options.keeps_node_condition); }},
    {"--node-name", "NAME", "Kubernetes", "($NODE_NAME, else the host name)",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.node_name); }},

    {"--grace", "DURATION", "Checks", "How long a fault must last; 0 never waits (30s)",
     [](Text v, ParsedFlags& d) { return store(parse_duration(v), d.options.settings.grace); }},
    {"--checks.disable", "KINDS", "Checks", "Kinds of finding not to look for",
     [](Text v, ParsedFlags& d) {
       return each_choice(v, kKindNames, [&](Text, int i) { d.options.disabled_checks.insert(kKinds.at(i).kind); });
     }},
    {"--sources.disable", "SOURCES", "Checks", "Neighbours not to read, such as kueue",
     [](Text v, ParsedFlags& d) { return disable_sources(v, d.options.disabled_sources); }},
    {"--ignore-file", "FILE", "Checks", "Rules for findings to show but not act on",
     [](Text v, ParsedFlags& d) { return store(IgnoreFile::open(std::string(v)), d.options.ignore_file); }},
    {"--intrusion.share", "FRACTION", "Checks", "Most of a pinned CPU's minute for others (0.01)",
     [](Text v, ParsedFlags& d) { return store(number_within(v, 0.0, 1.0), d.options.settings.intrusion_share); }},
    {"--intrusion.stay", "DURATION", "Checks", "One stay that is too long (5ms)",
     [](Text v, ParsedFlags& d) { return store(parse_duration(v), d.options.settings.intrusion_stay); }},

    {"--waits", "SWITCH", "Lost time", "Record who makes each pod wait: on or off (on)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"off", "on"}), d.options.waits.is_on); }},
    {"--stalls", "SWITCH", "Lost time", "Record stalls of pinned CPUs: on or off (on)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"off", "on"}), d.options.stalls.is_on); }},
    {"--stalls.threshold", "DURATION", "Lost time", "A stall this long gets its own record (100us)",
     [](Text v, ParsedFlags& d) { return store(duration_from(v, Duration(1000)), d.options.stalls.threshold); }},
    {"--stalls.budget", "DURATION", "Lost time", "Longest stall that a pinned pod tolerates (none)",
     [](Text v, ParsedFlags& d) { return store(duration_from(v, Duration(1000)), d.options.settings.stall_budget); }},
    {"--history.size", "SIZE", "Lost time", "Of the history in the state folder (32Mi)",
     [](Text v, ParsedFlags& d) { return store(history_size(v), d.options.history_bytes); }},
    {"--koordinator.namespaces", "NAMES", "Koordinator", "Where else koordlet may run, besides\nkoordinator-system and kube-system",
     [](Text v, ParsedFlags& d) { return add_namespaces(v, d.options.settings.koordlet_namespaces); }},
    {"--koordinator.runtime-quota", "SWITCH", "Koordinator", "enableRuntimeQuota: on, off or auto (auto)",
     [](Text v, ParsedFlags& d) { return declare(v, d.options.settings.koordinator.runtime_quota); }},
    {"--koordinator.min-quota-scale", "SWITCH", "Koordinator", "enableMinQuotaScale, likewise (auto)",
     [](Text v, ParsedFlags& d) { return declare(v, d.options.settings.koordinator.min_quota_scale); }},
    {"--koordinator.guarantee-usage", "SWITCH", "Koordinator", "ElasticQuotaGuaranteeUsage, likewise (auto)",
     [](Text v, ParsedFlags& d) { return declare(v, d.options.settings.koordinator.guarantee_usage); }},

    {"--epp.exclusive", "EPP", "Corrections", "Wanted on pinned CPUs; needs --epp.shared",
     [](Text v, ParsedFlags& d) { return store(epp_name(v), d.options.settings.epp.exclusive); }},
    {"--epp.shared", "EPP", "Corrections", "Wanted on shared, leaked and stranded CPUs",
     [](Text v, ParsedFlags& d) { return store(epp_name(v), d.options.settings.epp.shared); }},
    {"--epp.reserved", "EPP", "Corrections", "Wanted on reserved CPUs",
     [](Text v, ParsedFlags& d) { return store(epp_name(v), d.options.settings.epp.reserved); }},
    {"--epp.annotation-namespaces", "NAMES", "Corrections", "Where pods may set cpuwarden.dev/epp (none)",
     [](Text v, ParsedFlags& d) { return add_namespaces(v, d.options.settings.epp.annotation_namespaces); }},
    {"--epp.sweep-exclusive", "DURATION", "Corrections",
     "How often to read a pinned CPU's EPP, which\ninterrupts it (5m if EPP is declared, else off)",
     [](Text v, ParsedFlags& d) { return store(parse_duration(v == "off" ? "0" : v), d.options.sweep_exclusive); }},
    {"--correct", "LIST", "Corrections", kCorrectHelp,
     [](Text v, ParsedFlags& d) {
       return each_choice(v, corrector_names(), [&](Text name, int) { d.options.correctors.emplace(name); });
     }},
    {"--dry-run", "", "Corrections", "Say what would be written, and write nothing",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.dry_run); }},
    {"--repairs", "", "Corrections", "Also undo repairs of cpusets and quotas",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.undoes_repairs); }},
    {"--remove-state", "", "Corrections", "Then remove the state folder, if all went well",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.removes_state); }},

    {"--bpf", "MODE", "Agent", "auto, required or off; only run uses BPF (auto)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"auto", "required", "off"}), d.options.bpf); }},
    {"--bpf.writers", "SWITCH", "Agent", "Name who writes cpusets and EPP: on or off (on)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"off", "on"}), d.options.bpf_writers); }},
    {"--bpf.slots", "NUMBER", "Agent", "Room for pods, containers and units (2048)",
     [](Text v, ParsedFlags& d) { return store(number_within(v, 16U, 65536U), d.options.bpf_slots); }},
    {"--web.listen-address", "ADDR", "Agent", "Where to serve HTTP (:10190)",
     [](Text v, ParsedFlags& d) { return store(ListenAddress::parse(v), d.options.web.listen); }},
    {"--web.auth", "MODE", "Agent", "local, kubernetes or none: whether other hosts\nget only /metrics, need a token, or get all (local)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"local", "kubernetes", "none"}), d.options.web.auth); }},
    {"--web.config.file", "FILE", "Agent", "TLS and logins, as for Prometheus's exporters",
     [](Text v, ParsedFlags& d) { return store(web_config_file(v), d.options.web.config_file); }},
    {"--web.self-signed", "", "Agent", "Serve TLS with a certificate made at the start",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.web.is_self_signed); }},

    {"POD", "NAMESPACE/POD", "Arguments", "The pod, as NAMESPACE/NAME",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.pod); }},
    {"POD", "[NAMESPACE/POD]", "Arguments", "Only this pod's, as NAMESPACE/NAME",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.pod); }},
    {"--since", "TIME", "Time", "From this time on, such as 03:10 or 2h",
     [](Text v, ParsedFlags& d) { return store(past_time(v), d.options.since); }},
    {"--until", "TIME", "Time", "Up to this time (now)",
     [](Text v, ParsedFlags& d) { return store(past_time(v) ? Result<Text>(v) : propagate(past_time(v)), d.options.until); }},
    {"--at", "TIME", "Time", "Ask about this minute in the past",
     [](Text v, ParsedFlags& d) { return store(past_time(v), d.options.at); }},
    {"--min", "DURATION", "Time", "Leave out shorter stalls",
     [](Text v, ParsedFlags& d) { return store(parse_duration(v), d.options.min); }},
    {"--limit", "CPUS", "Sizing", "Forecast the throttling under this limit",
     [](Text v, ParsedFlags& d) { d.options.target.limit.emplace(); return store(parse_cpu_limit(v), *d.options.target.limit); }},
    {"--throttled", "PERCENT", "Sizing", "The share of periods that may be throttled (1)",
     [](Text v, ParsedFlags& d) { return store(parse_throttled_target(v), d.options.target.throttled_share); }},
    {"--agent", "URL", "Agent", "The running agent (http://127.0.0.1:10190)",
     [](Text v, ParsedFlags& d) { return store(not_empty(v), d.options.agent_url); }},

    {"--once", "", "Output", "Print once and exit",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.once); }},
    {"--output", "FORMAT", "Output", "text or json; for stalls and waits also trace (text)",
     [](Text v, ParsedFlags& d) {
       const bool has_timeline = d.options.command == "stalls" || d.options.command == "waits";
       d.options.as_trace = has_timeline && v == "trace";
       return store(has_timeline ? choice(v, {"text", "json", "trace"}) : choice(v, {"text", "json"}), d.options.json);
     }},
    {"--anonymize", "", "Output", "Replace names with pod-1, namespace-2 and so on",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"false", "true"}), d.options.anonymize); }},
    {"--fail-on", "SEVERITY", "Output", "info, warning or critical (warning)",
     [](Text v, ParsedFlags& d) { return store(choice(v, kSeverityNames), d.options.fail_on); }},
    {"--require", "SOURCES", "Output", "Exit 2 if one of these is absent",
     [](Text v, ParsedFlags& d) {
       return each_choice(v, kSourceNames, [&](Text, int i) { d.options.required.insert(kAllSources.at(i)); });
     }},
    {"--log.level", "LEVEL", "Output", "debug, info, warn or error (info)",
     [](Text v, ParsedFlags& d) { return store(chosen(v, {"debug", "info", "warn", "error"}), d.options.log_level); }},
    {"--log.format", "FORMAT", "Output", "logfmt or json (logfmt)",
     [](Text v, ParsedFlags& d) { return store(choice(v, {"logfmt", "json"}), d.options.log_json); }},
  };
  // clang-format on
  return kFlags;
}

Result<Options> finish(ParsedFlags parsed) {
  Options& options = parsed.options;
  options.is_resident = options.command == "run";
  options.reads_objects = options.command != "capture";
  const CommandInfo& command = *command_named(options.command);
  if (const std::string rootfs = environment("CPUWARDEN_ROOTFS");
      !rootfs.empty() && parsed.overrides.rootfs.empty() && command.takes("--path.rootfs")) {
    if (const Status taken = store(folder(rootfs), parsed.overrides.rootfs); !taken) {
      return fail("CPUWARDEN_ROOTFS: {}", taken.error().message);
    }
  }
  options.paths = HostPaths::under(parsed.overrides.rootfs);
  for (const auto path : {&HostPaths::sysfs, &HostPaths::procfs, &HostPaths::cgroupfs,
                          &HostPaths::cni_cache, &HostPaths::cni_networks}) {
    if (!(parsed.overrides.*path).empty()) {
      options.paths.*path = parsed.overrides.*path;
    }
  }
  options.paths.moved = parsed.overrides.moved;
  if (const Status applied = apply_manifest(options); !applied) {
    return propagate(applied);
  }
  if (command.takes("--kubelet.config")) {
    locate_kubelet(parsed.overrides.kubelet, options);
  }
  if (options.node_name.empty()) {
    options.node_name = environment("NODE_NAME");
  }
  options.web.reviewer = options.connection ? options.connection : in_cluster_connection();

  if (const Status sound = refuse_contradictions(options); !sound) {
    return propagate(sound);
  }
  return std::move(options);
}

}  // namespace cpuwarden
