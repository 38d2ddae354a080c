#include "agent/sources/nri/nri_cache.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kCacheVersion = "1";
constexpr std::string_view kHideHyperthreads = "hide-hyperthreads.resource-policy.nri.io";
constexpr std::int64_t kStoppedState = 4;  // and a stale container has the next

Result<NriContainer> decode_container(Json container, Json pods) {
  const Json pod = pods[container["pod_sandbox_id"].text()];
  const auto cpuset = CpuSet::parse(container["linux"]["resources"]["cpu"]["cpus"].text());
  if (!cpuset) {
    return propagate(cpuset);
  }
  const Json uid =
      pod["Pod"]["uid"] ? pod["Pod"]["uid"] : container["labels"]["io.kubernetes.pod.uid"];
  const std::string name = container["name"].text();
  const std::string qos = pod["QOSClass"].text();
  const StringMap annotations = decode_strings(pod["Pod"]["annotations"]);
  return NriContainer{.pod_uid = uid.text(),
                      .name = name,
                      .cpuset = *cpuset,
                      .is_guaranteed = qos != "Burstable" && qos != "BestEffort",
                      .hides_hyperthreads = is_nri_switch_on(annotations, kHideHyperthreads, name),
                      .is_preserved = is_nri_switch_on(annotations, kNriPreserveAnnotation, name)};
}

// A plugin that has just started has saved none yet.
Status add_grants(const std::string& allocations, NriLedger& ledger) {
  const auto grants = Document::parse(allocations.empty() ? "{}" : allocations);
  if (!grants) {
    return propagate(grants);
  }
  for (const auto& [id, grant] : grants->root().members()) {
    const auto exclusive = grant["Exclusive"].is_string() ? CpuSet::parse(grant["Exclusive"].text())
                                                          : fail("a grant has no Exclusive");
    if (!exclusive) {
      return propagate(exclusive);
    }
    if (!exclusive->empty()) {
      NriContainer& container = ledger.containers[std::string(id)];
      container.exclusive = *exclusive;
      container.has_shared_part = grant["Part"].integer().value_or(0) > 0;
    }
  }
  return {};
}

Result<NriLedger> decode_cache(Json cache) {
  NriLedger ledger{.policy = cache["PolicyName"].text()};
  if (const Status added = add_grants(
          ledger.policy == kTopologyAwarePolicy ? cache["PolicyJSON"]["allocations"].text() : "",
          ledger);
      !added) {
    return fail("allocations: {}", added.error().message);
  }
  for (const auto& [id, entry] : cache["Containers"].members()) {
    auto container =
        entry["Ctr"] ? decode_container(entry["Ctr"], cache["Pods"]) : fail("it has no Ctr");
    if (!container) {
      return fail("container {}: {}", excerpt(id), container.error().message);
    }
    const NriContainer granted = value_in(ledger.containers, std::string(id));
    container->exclusive = granted.exclusive;
    container->has_shared_part = granted.has_shared_part;
    if (!granted.exclusive.empty() || entry["Ctr"]["state"].integer().value_or(0) < kStoppedState) {
      ledger.containers[std::string(id)] = std::move(*container);
    }
  }
  return ledger;
}

JsonObject format_pod(const NriContainer& container) {
  JsonObject annotations;
  annotations.text_if_set(kHideHyperthreads, container.hides_hyperthreads ? "true" : "")
      .text_if_set(kNriPreserveAnnotation, container.is_preserved ? "true" : "");
  return JsonObject()
      .object("Pod", JsonObject().text("uid", container.pod_uid).object("annotations", annotations))
      .text("QOSClass", container.is_guaranteed ? "Guaranteed" : "Burstable");
}

}  // namespace

Result<NriLedger> parse_nri_cache(std::string_view text) {
  const auto cache = Document::parse(text);
  if (!cache) {
    return fail("{}; restart the policy's plugin", cache.error().message);
  }
  if (const std::string version = (*cache)["Version"].text(); version != kCacheVersion) {
    return fail("its version {} is unknown; upgrade cpuwarden", excerpt(version));
  }
  // The name is empty for a moment while a plugin starts.
  if (const std::string policy = (*cache)["PolicyName"].text();
      !policy.empty() && policy != kTopologyAwarePolicy && policy != kBalloonsPolicy) {
    return fail("its policy {} is unknown; only {} and {} can be read", excerpt(policy),
                kTopologyAwarePolicy, kBalloonsPolicy);
  }
  auto ledger = decode_cache(cache->root());
  return ledger ? std::move(ledger)
                : fail("{}; restart the policy's plugin, or upgrade cpuwarden",
                       ledger.error().message);
}

// Each container gets a sandbox of its own, which carries its switches.
std::string format_nri_cache(const NriLedger& ledger) {
  JsonObject pods;
  JsonObject containers;
  JsonObject grants;
  for (const auto& [id, container] : ledger.containers) {
    const JsonObject resources =
        JsonObject().object("cpu", JsonObject().text("cpus", container.cpuset.str()));
    pods.object(id, format_pod(container));
    containers.object(
        id, JsonObject().object("Ctr",
                                JsonObject()
                                    .text("pod_sandbox_id", id)
                                    .text("name", container.name)
                                    .object("linux", JsonObject().object("resources", resources))));
    grants.object(id, JsonObject()
                          .text("Exclusive", container.exclusive.str())
                          .number("Part", container.has_shared_part ? 1 : 0));
  }
  return JsonObject()
      .text("Version", kCacheVersion)
      .text("PolicyName", ledger.policy)
      .object("Pods", pods)
      .object("Containers", containers)
      .object("PolicyJSON", JsonObject().text("allocations", grants.str()))
      .str();
}

}  // namespace cpuwarden
