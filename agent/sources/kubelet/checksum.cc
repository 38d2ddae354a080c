#include "agent/sources/kubelet/checksum.h"

#include <algorithm>
#include <array>
#include <span>

#include "agent/base/cpu_set.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

using Dump = std::string (*)(Json);

std::uint32_t sum_of(std::string_view dump) {
  std::uint32_t hash = 0x811c9dc5;
  for (const char byte : dump) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x01000193;
  }
  return hash;
}

bool matches(Json stored, std::string_view dump) { return stored.integer() == sum_of(dump); }

std::string dump_text(Json value) { return value.text(); }
std::string dump_number(Json value) { return value ? value.text() : "0"; }

std::string dump_map(Json map, Dump dump_value, bool keys_are_numbers = false) {
  auto members = map.members();
  std::ranges::sort(members, {}, [&](const auto& member) {
    return std::pair{keys_are_numbers ? member.first.size() : 0, member.first};
  });
  std::vector<std::string> items;
  items.reserve(members.size());
  for (const auto& [key, value] : members) {
    items.push_back(fmt::format("{}:{}", key, dump_value(value)));
  }
  return "map[" + join(items, " ") + "]";
}

std::string dump_list(Json list, Dump dump_item) {
  std::vector<std::string> items;
  for (const Json item : list.items()) {
    items.push_back(dump_item(item));
  }
  return list ? "[" + join(items, " ") + "]" : "<nil>";
}

std::string dump_table(Json table) {
  return fmt::format(
      "<*>{{TotalMemSize:(uint64){} SystemReserved:(uint64){} Allocatable:(uint64){} "
      "Reserved:(uint64){} Free:(uint64){}}}",
      dump_number(table["total"]), dump_number(table["systemReserved"]),
      dump_number(table["allocatable"]), dump_number(table["reserved"]),
      dump_number(table["free"]));
}

std::string dump_node(Json node) {
  return fmt::format(
      "<*>{{NumberOfAssignments:(int){} MemoryMap:(map[v1.ResourceName]*state.MemoryTable){} "
      "Cells:([]int){}}}",
      dump_number(node["numberOfAssignments"]), dump_map(node["memoryMap"], dump_table),
      dump_list(node["cells"], dump_number));
}

std::string dump_block(Json block) {
  return fmt::format("{{NUMAAffinity:([]int){} Type:(v1.ResourceName){} Size:(uint64){}}}",
                     dump_list(block["numaAffinity"], dump_number), block["type"].text(),
                     dump_number(block["size"]));
}

std::string dump_pod_cpus(Json entry) {
  std::vector<std::string> ids;
  for (const int cpu : CpuSet::parse(entry["cpuSet"].text()).value_or(CpuSet{})) {
    ids.push_back(fmt::format("{}:{{}}", cpu));
  }
  return fmt::format("{{CPUSet:(cpuset.CPUSet){{elems:(map[int]struct {{}})map[{}]}}}}",
                     join(ids, " "));
}

std::string dump_pod_memory(Json entry) {
  return fmt::format("{{MemoryBlocks:([]state.Block){}}}",
                     dump_list(entry["memoryBlocks"], dump_block));
}

std::string dump_struct(std::string_view type, std::string_view fields) {
  return fmt::format("(*state.{}){{{} Checksum:(checksum.Checksum)0}}", type, fields);
}

std::string dump_cpu_head(Json checkpoint) {
  const Json default_set =
      checkpoint["defaultCpuSet"] ? checkpoint["defaultCpuSet"] : checkpoint["defaultCPUSet"];
  return fmt::format("PolicyName:(string){} DefaultCPUSet:(string){}",
                     checkpoint["policyName"].text(), default_set.text());
}

// What a sum may cover. The formats with pod entries have that field even when it is empty, and
// the first dump is of the format without it.
using Dumps = std::vector<std::string>;

Dumps dump_cpu_state(Json checkpoint) {
  const std::string fields = fmt::format(
      "{} Entries:(map[string]map[string]string){}", dump_cpu_head(checkpoint),
      dump_map(checkpoint["entries"], [](Json pod) { return dump_map(pod, dump_text); }));
  const std::string with_pods = fmt::format("{} PodEntries:(state.PodCPUAssignments){}", fields,
                                            dump_map(checkpoint["podEntries"], dump_pod_cpus));
  return {dump_struct("CPUManagerCheckpoint", fields),
          dump_struct("CPUManagerCheckpoint", with_pods),
          dump_struct("CPUManagerCheckpointV3", with_pods)};
}

Dumps dump_memory_state(Json checkpoint) {
  const Dump dump_pod = [](Json pod) {
    return dump_map(pod, [](Json blocks) { return dump_list(blocks, dump_block); });
  };
  const std::string fields = fmt::format(
      "PolicyName:(string){} MachineState:(state.NUMANodeMap){} "
      "Entries:(state.ContainerMemoryAssignments){}",
      checkpoint["policyName"].text(), dump_map(checkpoint["machineState"], dump_node, true),
      dump_map(checkpoint["entries"], dump_pod));
  return {dump_struct("MemoryManagerCheckpoint", fields),
          dump_struct("MemoryManagerCheckpoint",
                      fmt::format("{} PodEntries:(state.PodMemoryAssignments){}", fields,
                                  dump_map(checkpoint["podEntries"], dump_pod_memory)))};
}

// A file with no entries is never rewritten, so it may keep the sum of a kubelet before 1.18.
bool has_sum_of_first_format(Json checkpoint) {
  return checkpoint["entries"].members().empty() && checkpoint["podEntries"].members().empty() &&
         matches(checkpoint["checksum"],
                 dump_struct("CPUManagerCheckpoint",
                             dump_cpu_head(checkpoint) + " Entries:(map[string]string)map[]"));
}

std::string dump_data(std::string_view data) { return fmt::format("(string){}", data); }

// With `data`, the kubelet never falls back to the fields beside it.
Checksum verify(Json checkpoint, const Dumps& dumps) {
  if (has_data(checkpoint)) {
    return matches(checkpoint["dataChecksum"], dump_data(checkpoint["data"].text()))
               ? Checksum::kGood
               : Checksum::kBad;
  }
  const auto is_summed = [&](const std::string& dump) {
    return matches(checkpoint["checksum"], dump);
  };
  if (checkpoint["podEntries"].members().empty() && is_summed(dumps.front())) {
    return Checksum::kGood;
  }
  if (std::ranges::any_of(std::span(dumps).subspan(1), is_summed)) {
    return Checksum::kGoodWithPodLevel;
  }
  return dumps.back().contains("<nil>") ? Checksum::kUnverified : Checksum::kBad;
}

bool is_unsummed(Json checkpoint) {
  return !has_data(checkpoint) && dump_number(checkpoint["checksum"]) == "0";
}

std::int64_t carry(Json stored, std::span<const std::string> original,
                   std::span<const std::string> edited) {
  for (std::size_t i = 0; i < original.size(); ++i) {
    if (matches(stored, original[i])) {
      return sum_of(edited[i]);
    }
  }
  return dump_number(stored) == "0" ? 0 : ~sum_of(edited.front());
}

}  // namespace

bool has_data(Json checkpoint) {
  return !checkpoint["data"].text().empty() || dump_number(checkpoint["dataChecksum"]) != "0";
}

Checksum verify_cpu_checksum(Json checkpoint) {
  if (is_unsummed(checkpoint)) {  // the kubelet skips a sum of 0, to allow edits by hand
    return Checksum::kGood;
  }
  return !has_data(checkpoint) && has_sum_of_first_format(checkpoint)
             ? Checksum::kGoodUntil136
             : verify(checkpoint, dump_cpu_state(checkpoint));
}

bool has_good_data_checksum(Json checkpoint) {
  return matches(checkpoint["checksum"], dump_data(checkpoint["data"].text()));
}

Checksum verify_memory_checksum(Json checkpoint) {
  return is_unsummed(checkpoint) ? Checksum::kSkippedFrom136
                                 : verify(checkpoint, dump_memory_state(checkpoint));
}

std::int64_t carry_cpu_checksum(Json original, Json edited) {
  return has_sum_of_first_format(original)
             ? original["checksum"].integer().value_or(0)
             : carry(original["checksum"], dump_cpu_state(original), dump_cpu_state(edited));
}

std::int64_t carry_memory_checksum(Json original, Json edited) {
  return carry(original["checksum"], dump_memory_state(original), dump_memory_state(edited));
}

std::int64_t carry_data_checksum(Json original, std::string_view edited_data) {
  return carry(original["dataChecksum"], std::array{dump_data(original["data"].text())},
               std::array{dump_data(edited_data)});
}

}  // namespace cpuwarden
