#include "agent/sources/host/procfs.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// Interrupts are classified by their description, because x86 and Arm use different labels.
constexpr auto kTypeByWord = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Rescheduling", "reschedule"},
    {"Function", "function_call"},
    {"TLB", "tlb"},
    {"Non-maskable", "nmi"},
    {"Local", "timer"},
});

std::string_view type_of(const std::vector<std::string_view>& row, std::size_t columns) {
  if (row.back() == "arch_timer") {
    return "timer";
  }
  if (parse_number<int>(row.front().substr(0, row.front().size() - 1))) {
    return "device";
  }
  const auto* known =
      std::ranges::find(kTypeByWord, row[columns + 1], &decltype(kTypeByWord)::value_type::first);
  return known != kTypeByWord.end() ? known->second : "other";
}

void add_counts(std::string_view table, const CpuSet& cpus, std::map<int, CpuInterrupts>& out) {
  const auto lines = split(table, '\n');
  std::vector<int> columns;  // an offline CPU has none
  for (std::string_view heading : words(lines.front())) {
    strip_prefix(heading, "CPU");
    columns.push_back(parse_number<int>(heading).value_or(-1));
  }
  for (const std::string_view line : lines) {
    const auto row = words(line);
    if (row.size() < columns.size() + 2) {  // the heading, or a total such as ERR
      continue;
    }
    const std::string type(type_of(row, columns.size()));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!cpus.contains(columns[i])) {
        continue;
      }
      const auto count = parse_number<std::uint64_t>(row[i + 1]).value_or(0);
      out[columns[i]].counts[type] += count;
      if (type == "device" && count > 0) {
        out[columns[i]].devices[fmt::format("{} {}", split(row.front(), ':').front(), row.back())] =
            count;
      }
    }
  }
}

void add_times(std::string_view stat, const CpuSet& cpus, std::map<int, CpuInterrupts>& out) {
  const Duration tick = Duration(1s) / sysconf(_SC_CLK_TCK);
  for (std::string_view line : split(stat, '\n')) {
    if (!strip_prefix(line, "cpu") || line.starts_with(' ')) {
      continue;
    }
    const auto row = words(line);
    const int cpu = row.size() > 8 ? parse_number<int>(row.front()).value_or(-1) : -1;
    if (cpus.contains(cpu)) {
      for (const auto& [type, column] : {std::pair{"irq", 6}, {"softirq", 7}, {"steal", 8}}) {
        out[cpu].time[type] = tick * parse_number<std::int64_t>(row[column]).value_or(0);
      }
    }
  }
}

}  // namespace

Host read_host(const HostPaths& paths) {
  Host host{.name = read_value(paths.procfs + "/sys/kernel/hostname").value_or(""),
            .boot_id = read_value(paths.procfs + "/sys/kernel/random/boot_id").value_or("")};
  const std::string uptime = read_value(paths.procfs + "/uptime").value_or("");
  if (const auto seconds = parse_number<std::uint32_t>(split(uptime, '.').front())) {
    host.uptime = std::chrono::seconds(*seconds);
  }
  return host;
}

Result<std::map<int, CpuInterrupts>> read_interrupts(const HostPaths& paths, const CpuSet& cpus) {
  std::map<int, CpuInterrupts> interrupts;
  if (cpus.empty()) {
    return interrupts;
  }
  const auto table = read_file(paths.procfs + "/interrupts", 64 * kMebibyte);
  if (!table) {
    return propagate(table);
  }
  add_counts(*table, cpus, interrupts);
  add_times(read_file(paths.procfs + "/stat").value_or(""), cpus, interrupts);
  return interrupts;
}

Result<CpuIdentity> read_cpuinfo(const HostPaths& paths) {
  const auto text = read_file(paths.procfs + "/cpuinfo");
  if (!text) {
    return propagate(text);
  }
  CpuIdentity identity;
  for (const std::string_view line :
       split(std::string_view(*text).substr(0, text->find("\n\n")), '\n')) {
    const auto sides = split(line, ':');
    if (trim(sides.front()) == "vendor_id") {
      identity.vendor = trim(sides.back());
    } else if (trim(sides.front()) == "flags") {
      for (const std::string_view flag : words(sides.back())) {
        identity.flags.emplace(flag);
      }
    }
  }
  return identity;
}

std::optional<bool> has_unlimited_realtime(const HostPaths& paths) {
  const auto runtime = read_value(paths.procfs + "/sys/kernel/sched_rt_runtime_us");
  return runtime ? std::optional(*runtime == "-1") : std::nullopt;
}

}  // namespace cpuwarden
