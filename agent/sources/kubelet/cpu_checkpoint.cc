#include "agent/sources/kubelet/cpu_checkpoint.h"

#include "agent/base/text.h"
#include "agent/sources/kubelet/checkpoint_file.h"
#include "agent/sources/kubelet/checksum.h"

namespace cpuwarden {
namespace {

Status decode_cpus(Json value, std::string_view what, CpuSet& out) {
  if (!value.is_string()) {
    return fail("{} is missing or not a string", what);
  }
  auto cpus = CpuSet::parse(value.text());
  if (!cpus) {
    return fail("{}: {}", what, cpus.error().message);
  }
  out = std::move(*cpus);
  return {};
}

Status decode_entries(Json state, CpuLedger& ledger) {
  for (const std::string_view key : {"entries", "podEntries"}) {
    if (state[key] && !state[key].is_object()) {
      return fail("{} is not an object", key);
    }
  }
  for (const auto& [uid, containers] : state["entries"].members()) {
    if (containers && !containers.is_object()) {
      return std::unexpected(
          Error{"it is in the format of kubelets before 1.18, which is not supported", ENOTSUP});
    }
    for (const auto& [name, cpus] : containers.members()) {
      CpuSet& held = ledger.pods[std::string(uid)].containers[std::string(name)];
      if (auto status = decode_cpus(cpus, "the entry of " + excerpt(name), held); !status) {
        return status;
      }
    }
  }
  for (const auto& [uid, entry] : state["podEntries"].members()) {
    CpuSet& held = ledger.pods[std::string(uid)].pod_level;
    if (auto status = decode_cpus(entry["cpuSet"], "pod entry " + excerpt(uid), held); !status) {
      return status;
    }
  }
  return {};
}

Result<CpuLedger> decode_state(Json state) {
  CpuLedger ledger{.policy = state["policyName"].text()};
  if (ledger.policy.empty()) {
    return fail("it has no policyName");
  }
  // Go matches keys in any case, and upstream uses both spellings.
  const Json default_set = state["defaultCpuSet"] ? state["defaultCpuSet"] : state["defaultCPUSet"];
  Status status = decode_cpus(default_set, "defaultCpuSet", ledger.default_set);
  if (status) {
    status = decode_entries(state, ledger);
  }
  return status ? Result<CpuLedger>(std::move(ledger)) : propagate(status);
}

}  // namespace

Result<CpuLedger> parse_cpu_checkpoint(std::string_view text) {
  return parse_checkpoint(text, decode_state, verify_cpu_checksum);
}

Result<CpuLedger> read_cpu_checkpoint(const HostPaths& paths, WallTime now) {
  return read_checkpoint(fmt::format("{}/{}", paths.kubelet, kCpuCheckpointName),
                         parse_cpu_checkpoint, now);
}

}  // namespace cpuwarden
