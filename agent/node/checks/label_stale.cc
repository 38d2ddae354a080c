#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/kubevirt_features.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kHostModel = "host-model-cpu.node.kubevirt.io/";

// Empty if the label is true of this machine, or can't be judged.
std::string contradiction(std::string_view key, const std::string& value, const CpuIdentity& cpu) {
  if (key == kRealtimeLabel) {  // older releases left the label's value empty
    return cpu.unlimited_realtime == false ? "kernel.sched_rt_runtime_us is not -1" : "";
  }
  if (value != "true") {
    return {};
  }
  if (strip_prefix(key, "cpu-vendor.node.kubevirt.io/")) {
    static const std::map<std::string_view, std::string_view> kVendors = {{"GenuineIntel", "Intel"},
                                                                          {"AuthenticAMD", "AMD"}};
    const std::string_view* vendor = find_in(kVendors, cpu.vendor);
    return vendor != nullptr && *vendor != key ? "the CPU's vendor is " + cpu.vendor : "";
  }
  if (strip_prefix(key, kHostModel)) {
    const bool is_amds = key.starts_with("EPYC") || key.starts_with("Opteron");
    return is_amds && cpu.vendor == "GenuineIntel" ? "the CPU's vendor is " + cpu.vendor : "";
  }
  if (strip_prefix(key, "cpu-feature.node.kubevirt.io/") ||
      strip_prefix(key, "host-model-required-features.node.kubevirt.io/") ||
      strip_prefix(key, "feature.node.kubernetes.io/cpu-feature-")) {
    const std::string flag = cpuinfo_flag_for(key);
    return !flag.empty() && !cpu.flags.empty() && !cpu.flags.contains(flag)
               ? "the CPU has no flag " + flag
               : "";
  }
  return {};
}

Finding stale(const std::string& label, const std::string& why) {
  return {.subject = label,
          .object = label,
          .message = fmt::format("The Node is labelled {}, but {}", label, why)};
}

}  // namespace

Findings check_label_stale(const PodState& state, const CpuModelState& model) {
  const NodeObject node = state.objects.node.value_or(NodeObject{});
  Findings findings;
  if (node.labels_frozen || just_booted(state)) {  // the labeller has yet to see new hardware
    return findings;
  }
  std::vector<std::string> models;
  for (const auto& [key, value] : node.labels) {
    if (const std::string why = contradiction(key, value, model.cpu_identity); !why.empty()) {
      findings.push_back(stale(key, why));
    } else if (key.starts_with(kHostModel) && value == "true") {
      models.push_back(key);
    }
  }
  if (models.size() < 2) {
    return findings;
  }
  // The true model need not be on offer to guests while an older one is, so the other labels can't
  // tell which is stale.
  for (const std::string& key : models) {
    findings.push_back(
        stale(key, "it has another host model too, and the labels do not show which one is true"));
  }
  return findings;
}

}  // namespace cpuwarden
