// The table of commands. Parsing, help, completion and the man page all go by it.
#pragma once

#include <vector>

#include "agent/cli/flags.h"

namespace cpuwarden {

int run_command(const Options& options);
int check_command(const Options& options);
int preflight_command(const Options& options);
int doctor_command(const Options& options);
int capture_command(const Options& options);
int cluster_command(const Options& options);
int top_command(const Options& options);
int explain_command(const Options& options);
int stalls_command(const Options& options);
int waits_command(const Options& options);
int sizing_command(const Options& options);
int history_command(const Options& options);
int isolation_command(const Options& options);
int fix_command(const Options& options);
int revert_command(const Options& options);

inline const std::vector<CommandInfo>& all_commands() {
  static const std::vector<CommandInfo> kCommands = {
      {"run",
       run_command,
       "Watch this node, and serve findings and metrics",
       {kNodeFlags, kKubeletFlags, kSourceFlags, kEppFlags, kFindingFlags, kAgentFlags, kWebFlags},
       R"(Examples:
  sudo cpuwarden run
  sudo cpuwarden run --epp.exclusive performance --epp.shared balance_power --correct epp)"},
      {"check",
       check_command,
       "Audit this node, or a copy of one, once",
       {kNodeFlags, kKubeletFlags, kSourceFlags, kEppFlags, kFindingFlags,
        "--stalls.budget --correct --dry-run --bpf --output --fail-on --require"},
       R"(Exit status:
  1  a finding at or above --fail-on
  2  else: a source is in error, a required one is absent, or the call is wrong
  0  else

Examples:
  sudo cpuwarden check
  cpuwarden check --path.rootfs ./node-copy --grace 0 --output json)"},
      {"preflight",
       preflight_command,
       "Say whether the kubelet would start again",
       {kNodeFlags, kKubeletFlags, "--target --output"},
       R"(Exit status:
  0  safe: it would start, and keep its running pods
  1  unsafe
  2  unknown, or the call is wrong

Examples:
  sudo cpuwarden preflight && sudo systemctl restart kubelet
  sudo cpuwarden preflight --target 1.35)"},
      {"doctor",
       doctor_command,
       "Say what the agent lacks here, and the remedy",
       {kNodeFlags, kKubeletFlags, kSourceFlags, kEppFlags, kFindingFlags, kAgentFlags, kWebFlags,
        "--output"},
       R"(Give it the flags that you give to run. It writes nothing.

Exit status:
  0  the agent can run, though it may see less
  1  it can't do all that the flags ask
  2  the call is wrong

Examples:
  sudo cpuwarden doctor
  sudo cpuwarden doctor --bpf required --epp.shared balance_power --correct epp)"},
      {"capture",
       capture_command,
       "Save what check reads, for a bug report",
       {kNodeFlags, kKubeletFlags, kSourceFlags, "FILE --anonymize"},
       R"(It holds no env, secret or log, and never replaces a file.

Examples:
  sudo cpuwarden capture --anonymize node.tar.gz
  kubectl exec AGENT_POD -- cpuwarden capture - > node.tar.gz
  mkdir node && tar -C node -xf node.tar.gz && cpuwarden check --path.rootfs node)"},
      {"cluster",
       cluster_command,
       "Audit the cluster's quotas and autoscalers, read-only",
       {kFindingFlags, kWebFlags,
        "--kubeconfig --objects --sources.disable --koordinator.runtime-quota "
        "--koordinator.min-quota-scale --koordinator.guarantee-usage --once "
        "--output --fail-on --require"},
       R"(Examples:
  cpuwarden cluster --once --kubeconfig ~/.kube/config
  cpuwarden cluster --once --objects saved.yaml --output json
  cpuwarden cluster    in a pod: serves the same routes as run)"},
      {"top",
       top_command,
       "Show who owns and who uses each CPU, live, from a running agent",
       {"--agent --once"},
       R"(Press q to leave. Into a pipe, it prints one frame.

Examples:
  cpuwarden top
  cpuwarden top --once --agent http://localhost:10190)"},
      {"explain",
       explain_command,
       "Say why a pod may jitter, from a running agent",
       {"NAMESPACE/POD --at --agent --output"},
       R"(Examples:
  cpuwarden explain telco/upf-0
  cpuwarden explain telco/upf-0 --at 03:12
  cpuwarden explain telco/upf-0 --output json)"},
      {"stalls",
       stalls_command,
       "List what stalled pinned CPUs, from a running agent",
       {"[NAMESPACE/POD] --since --until --min --agent --output"},
       R"(A TIME is RFC 3339, the latest local HH:MM[:SS], or a duration ago.
Examples:
  cpuwarden stalls --since 1h
  cpuwarden stalls --since 03:10 --until 03:15 --output trace > trace.json
  cpuwarden stalls telco/upf-0 --since 03:10 --until 03:15 --min 1ms)"},
      {"waits",
       waits_command,
       "Say who made pods wait for a CPU, from a running agent",
       {"[NAMESPACE/POD] --since --until --agent --output"},
       R"(Without a pod: the pods that waited longest, and who caused most of that.

Examples:
  cpuwarden waits --since 10m
  cpuwarden waits shop/web-0 --since 03:10 --until 03:15)"},
      {"sizing",
       sizing_command,
       "Say what CPU request and limit pods need, from a running agent",
       {"[NAMESPACE/POD] --limit --throttled --since --until --agent --output"},
       R"(It goes by the last week, and changes nothing.

Examples:
  cpuwarden sizing
  cpuwarden sizing shop/web-0 --throttled 0.1
  cpuwarden sizing shop/web-0 --limit 500m)"},
      {"history",
       history_command,
       "List what happened on this node, from a running agent",
       {"--since --until --agent --output"},
       R"(Examples:
  cpuwarden history --since 2h
  cpuwarden history --since 03:00 --until 03:30 --output json)"},
      {"isolation",
       isolation_command,
       "Hold the host's tuning against its pinned CPUs",
       {kNodeFlags, kKubeletFlags, kSourceFlags, "--stalls.budget --output"},
       R"(Exit status:
  1  a gap on a CPU that is meant to be isolated
  2  else: the node can't be read, or the call is wrong
  0  else
Examples:
  sudo cpuwarden isolation
  cpuwarden isolation --path.rootfs ./node-copy)"},
      {"fix",
       fix_command,
       "Repair one finding, once",
       {kNodeFlags, kKubeletFlags, kSourceFlags, kEppFlags,
        "ID --events --grace --stalls.budget --dry-run --output"},
       R"(Give it the flags that you give to check. It works beside a running agent.

Exit status:
  0  repaired, or would be
  1  there is no safe repair, or the write failed
  2  no open finding has this id, or the call is wrong

Examples:
  sudo cpuwarden fix --dry-run 3f9c2a7e51b04d68
  sudo cpuwarden fix 3f9c2a7e51b04d68)"},
      {"revert",
       revert_command,
       "Undo the agent's and fix's changes of EPP and tuning",
       {kNodeFlags, "--dry-run --repairs --remove-state --output"},
       R"(Stop the agent first, except for a dry run. Repairs of cpusets and quotas are kept,
and so is a value that something else has changed since.

Examples:
  sudo cpuwarden revert --dry-run
  sudo cpuwarden revert)"},
  };
  return kCommands;
}

}  // namespace cpuwarden
