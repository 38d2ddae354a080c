#include "exporters/fleet_report.h"

#include <algorithm>

#include "agent/base/version.h"
#include "agent/report/recent_load.h"
#include "exporters/json_report.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kStatusRoute = "/api/v1/status";
constexpr std::string_view kAdmissionRoute = "/api/v1/admission";
constexpr double kMostIdleLoad = 0.05;

// Unset if the time of some pinned CPU was not measured.
std::optional<int> count_idle_cpus(const Timeline& timeline) {
  const Audit& audit = *timeline.latest.report.audit;
  if (!audit.sources.ok(Source::kBpf)) {
    return std::nullopt;
  }
  int idle = 0;
  for (const CpuReport& cpu : audit.cpus) {
    if (!cpu.has_owner()) {
      continue;
    }
    const auto load = recent_load(timeline, cpu.cpu);
    if (!load) {
      return std::nullopt;
    }
    idle += *load <= kMostIdleLoad ? 1 : 0;
  }
  return idle;
}

// A count that is not known is left out.
JsonObject cpu_counts_json(const Timeline& timeline) {
  const Audit& audit = *timeline.latest.report.audit;
  const auto in = [&](Pool pool) { return std::ranges::count(audit.cpus, pool, &CpuReport::pool); };
  JsonObject counts;
  if (audit.cpus.empty() || in(Pool::kUnknown) > 0) {
    return counts;
  }
  counts.number("online", std::ssize(audit.cpus))
      .number("pinned", std::ranges::count_if(audit.cpus, &CpuReport::has_owner))
      .number("leaked", in(Pool::kLeaked));
  if (const auto idle = count_idle_cpus(timeline)) {
    counts.number("idle", *idle);
  }
  return counts;
}

std::string json_strings(const std::set<std::string>& texts) {
  std::vector<std::string> items;
  std::ranges::transform(texts, std::back_inserter(items), json_string);
  return json_array(items);
}

JsonObject cpu_manager_json(const Audit& audit) {
  const AdmissionState& state = audit.admission;
  JsonArray places;
  for (const CpuReport& cpu : audit.cpus) {
    places.add(fmt::format("[{},{},{},{}]", cpu.cpu, cpu.place.core, cpu.place.socket,
                           cpu.place.numa_node));
  }
  return JsonObject()
      .text("policy", state.cpu_policy)
      .raw("options", json_strings(state.cpu_options))
      .text("reserved", state.reserved_cpus.str())
      .text("free", state.free_cpus.str())
      .raw("cpus", std::move(places).str());
}

JsonObject memory_manager_json(const AdmissionState& state) {
  JsonArray nodes;
  for (const auto& [id, node] : state.memory) {
    JsonObject resources;
    for (const auto& [resource, table] : node.tables) {
      resources.object(resource, JsonObject()
                                     .raw("allocatable", std::to_string(table.allocatable))
                                     .raw("free", std::to_string(table.free)));
    }
    nodes.add(JsonObject()
                  .number("numa_node", id)
                  .number("assignments", node.assignments)
                  .text("cells", node.cells.str())
                  .object("resources", resources)
                  .str());
  }
  return JsonObject().text("policy", state.memory_policy).raw("nodes", std::move(nodes).str());
}

JsonObject admission_json(const Audit& audit) {
  const AdmissionState& state = audit.admission;
  JsonObject json;
  json.number("schema", 1)
      .text("node", audit.node)
      .text("time", rfc3339(audit.time))
      .raw("unknown", json_strings(state.unknown))
      .object("cpu_manager", cpu_manager_json(audit))
      .object("memory_manager", memory_manager_json(state))
      .object("topology_manager", JsonObject()
                                      .text("policy", state.topology_policy)
                                      .text("scope", state.topology_scope)
                                      .raw("options", json_strings(state.topology_options)));
  if (state.requested && audit.sources.ok(Source::kPods)) {
    JsonObject requested;
    for (const auto& [resource, amount] : *state.requested) {
      requested.text(resource, amount.decimal());
    }
    json.object("requested", requested);
  }
  return json;
}

}  // namespace

bool is_fleet_route(std::string_view path) {
  return path == kStatusRoute || path == kAdmissionRoute;
}

JsonObject fleet_json(std::string_view path, const Timeline& timeline, Instant now) {
  const Audit& audit = *timeline.latest.report.audit;
  JsonObject json = path == kStatusRoute
                        ? findings_json(audit).object("cpus", cpu_counts_json(timeline))
                        : admission_json(audit);
  return json.text("version", version())
      .number("audit_age_seconds", (now - timeline.latest.audited_at) / 1s);
}

}  // namespace cpuwarden
