#include "agent/wire/verdicts.h"
#include "agent/history/records.h"

namespace cpuwarden {

void describe(Wire& wire, LedgerVerdict& ledger) {
  wire.field("refusals", ledger.refusals)
      .field("doubts", ledger.doubts)
      .if_set("advice", ledger.advice);
}

void describe(Wire& wire, PreflightAnswer& answer) {
  wire.field("verdict", answer.verdict)
      .field("ledgers", answer.ledgers)
      .field("not_judged", answer.unjudged);
}

void describe(Wire& wire, NeedView& need) {
  wire.field("group", need.group)
      .field("name", need.name)
      .field("state", need.state)
      .field("detail", need.detail)
      .if_set("remedy", need.remedy);
}

void describe(Wire& wire, DoctorAnswer& answer) {
  wire.field("version", answer.version)
      .field("node", answer.node)
      .field("ok", answer.is_ok)
      .field("needs", answer.needs);
}

void describe(Wire& wire, SettingView& setting) {
  wire.field("resource", setting.resource)
      .field("state", setting.state)
      .if_set("severity", setting.severity)
      .if_set("cpus", setting.cpus)
      .if_set("message", setting.message)
      .field("age_seconds", setting.age)
      .if_set("error", setting.error);
  describe_with_parts(wire, setting.remedy);
}

void describe(Wire& wire, IsolationAnswer& answer) {
  wire.field("node", answer.node)
      .field("exclusive_cpus", answer.exclusive)
      .field("housekeeping_cpus", answer.housekeeping)
      .if_set("error", answer.error)
      .field("settings", answer.settings);
}

void describe(Wire& wire, MemoryTable& table) {
  wire.field("allocatable", table.allocatable).field("free", table.free);
}

void describe(Wire& wire, MemoryNode& node) {
  wire.field("assignments", node.assignments)
      .field("cells", node.cells)
      .field("resources", node.tables);
}

void describe(Wire& wire, DeviceGroup& group) {
  wire.field("numa_nodes", group.nodes).field("total", group.total).field("free", group.free);
}

void describe(Wire& wire, DevicePool& pool) {
  wire.field("groups", pool.groups).if_set("unplaced_because", pool.unplaced_because);
}

void describe(Wire& wire, AdmissionAnswer& answer) {
  wire.field("unknown", answer.unknown);
  wire.group("cpu_manager", [&](Wire& cpu) {
    cpu.field("policy", answer.cpu_policy)
        .field("options", answer.cpu_options)
        .field("reserved", answer.reserved_cpus)
        .field("free", answer.free_cpus)
        .field("cpus", answer.places);
  });
  wire.group("memory_manager", [&](Wire& memory) {
    memory.field("policy", answer.memory_policy).list_by_id("nodes", "numa_node", answer.memory);
  });
  wire.group("topology_manager", [&](Wire& topology) {
    topology.field("policy", answer.topology_policy)
        .field("scope", answer.topology_scope)
        .field("options", answer.topology_options);
  });
  wire.field("devices", answer.devices).field("requested", answer.requested);
}

}  // namespace cpuwarden
