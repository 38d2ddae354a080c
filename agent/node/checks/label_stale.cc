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
  if (key == kRealtimeLabel) {  // its value was empty in older releases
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

// Every host-model label but the true one, which is the one that the node also offers to guests.
std::vector<std::string> surplus_host_models(const StringMap& labels) {
  std::vector<std::string> models;
  for (const auto& [key, value] : labels) {
    if (key.starts_with(kHostModel) && value == "true") {
      models.push_back(key);
    }
  }
  const auto offered = std::ranges::find_if(models, [&](const std::string& key) {
    return labels.contains("cpu-model.node.kubevirt.io/" + key.substr(kHostModel.size()));
  });
  if (!models.empty()) {
    models.erase(offered != models.end() ? offered : models.begin());
  }
  return models;
}

Finding stale(const std::string& label, const std::string& why, const AuditContext& state) {
  return {.subject = label,
          .object = label,
          .message = fmt::format("The Node is labelled {}, but {}", label, why),
          .advice = fmt::format("A VM may be scheduled here and fail. Run `kubectl label node {} "
                                "{}-`, and restart virt-handler on it.",
                                state.host.name, label)};
}

}  // namespace

Findings check_label_stale(const PodState& state, const CpuModelState& model) {
  const NodeObject node = state.objects.node.value_or(NodeObject{});
  Findings findings;
  if (node.labels_frozen || just_booted(state)) {  // the labeller has yet to see new hardware
    return findings;
  }
  for (const auto& [key, value] : node.labels) {
    if (const std::string why = contradiction(key, value, model.cpu_identity); !why.empty()) {
      findings.push_back(stale(key, why, state));
    }
  }
  for (const std::string& key : surplus_host_models(node.labels)) {
    findings.push_back(
        stale(key, "it has another host model too, and only one can be true", state));
  }
  return findings;
}

}  // namespace cpuwarden
