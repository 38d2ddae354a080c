#include "agent/sources/host/interrupts.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "agent/base/lookup.h"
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
  if (parse_number<int>(row.front())) {
    return "device";
  }
  const auto* known =
      std::ranges::find(kTypeByWord, row[columns + 1], &decltype(kTypeByWord)::value_type::first);
  return known != kTypeByWord.end() ? known->second : "other";
}

// arm64 prints no space between a label and a count of ten digits.
std::vector<std::string_view> fields_of(std::string_view line) {
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos) {
    return {};
  }
  std::vector<std::string_view> row = words(line.substr(colon + 1));
  row.insert(row.begin(), trim(line.substr(0, colon)));
  return row;
}

// A count falls when it wraps, or when its number goes to a new device and it starts again.
std::uint32_t rise_of(std::uint32_t before, std::uint32_t now) {
  const bool has_restarted = now < before && before - now < (1U << 31U);
  return has_restarted ? now : now - before;
}

// Takes /proc/interrupts line by line, since it has a column for each CPU and can run to megabytes.
class TableScan {
 public:
  TableScan(const CpuSet& cpus, InterruptCounts& last) : cpus_(cpus), last_(last) {}

  void add_line(std::string_view line) {
    if (!std::exchange(has_heading_, true)) {
      add_heading(words(line));
    } else if (const auto row = fields_of(line); row.size() >= width_ + 2) {  // ERR is shorter
      add_row(row);
    }
  }

  std::map<int, CpuInterrupts> finish() && {
    last_.rows = std::move(current_);
    last_.cpus.clear();
    std::map<int, CpuInterrupts> interrupts;
    for (Column& column : columns_) {
      last_.cpus.push_back(column.cpu);
      for (auto& [type, rise] : column.interrupts.counts) {
        // A CPU that was not in the last reading has risen from zero, and may have had a total
        // before.
        std::uint64_t& total = last_.totals[column.cpu][type];
        total = column.last_place ? total + rise : std::max(total, rise);
      }
      column.interrupts.counts = value_in(last_.totals, column.cpu);
      for (const Device& device : column.busiest) {
        column.interrupts.devices[names_[device.name]] = device.count;
      }
      if (!column.interrupts.counts.empty()) {
        interrupts[column.cpu] = std::move(column.interrupts);
      }
    }
    return interrupts;
  }

 private:
  struct Device {
    std::uint32_t rise = 0;
    std::uint64_t count = 0;
    std::size_t name = 0;

    auto operator<=>(const Device&) const = default;
  };

  struct Column {
    int cpu = 0;
    std::size_t index = 0;                  // in a row
    std::optional<std::size_t> last_place;  // among the CPUs of the last reading
    CpuInterrupts interrupts;
    std::vector<Device> busiest;  // the busiest one first

    void offer(const Device& device) {
      busiest.insert(std::ranges::upper_bound(busiest, device, std::greater{}), device);
      if (busiest.size() > InterruptReader::kMostDevices) {
        busiest.pop_back();
        interrupts.lists_all_devices = false;
      }
    }
  };

  // An offline CPU has no column.
  void add_heading(const std::vector<std::string_view>& row) {
    for (std::string_view heading : row) {
      strip_prefix(heading, "CPU");
      ++width_;
      if (const int cpu = parse_number<int>(heading).value_or(-1); cpus_.contains(cpu)) {
        Column& column = columns_.emplace_back(Column{.cpu = cpu, .index = width_});
        if (const auto found = std::ranges::find(last_.cpus, cpu); found != last_.cpus.end()) {
          column.last_place = found - last_.cpus.begin();
        }
      }
    }
  }

  void add_row(const std::vector<std::string_view>& row) {
    const std::string type(type_of(row, width_));
    const bool is_device = type == "device";
    const auto earlier = last_.rows.extract(std::string(row.front()));
    std::vector<std::uint32_t> counts;
    counts.reserve(columns_.size());
    bool has_fired = false;
    for (Column& column : columns_) {
      const auto count = parse_number<std::uint64_t>(row[column.index]).value_or(0);
      const std::uint32_t before =
          earlier && column.last_place ? earlier.mapped().at(*column.last_place) : 0;
      const std::uint32_t rise = rise_of(before, counts.emplace_back(count));
      column.interrupts.counts[type] += rise;
      has_fired = has_fired || count > 0;
      if (is_device && count > 0) {
        column.offer({rise, count, names_.size()});
      }
    }
    if (has_fired) {
      names_.push_back(fmt::format("{} {}", row.front(), row.back()));
      current_.emplace(row.front(), std::move(counts));
    }
  }

  const CpuSet& cpus_;
  InterruptCounts& last_;
  decltype(InterruptCounts::rows) current_;
  bool has_heading_ = false;
  std::size_t width_ = 0;
  std::vector<Column> columns_;
  std::vector<std::string> names_;
};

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

Result<std::map<int, CpuInterrupts>> InterruptReader::read(const CpuSet& cpus) {
  if (cpus.empty()) {
    return {};
  }
  TableScan scan(cpus, last_);
  const Status read = read_lines(paths_.procfs + "/interrupts", 64 * kMebibyte,
                                 [&](std::string_view line) { scan.add_line(line); });
  if (!read) {
    last_.cpus.clear();  // some of its rows have been used up
    return propagate(read);
  }
  auto interrupts = std::move(scan).finish();
  add_times(read_file(paths_.procfs + "/stat").value_or(""), cpus, interrupts);
  return interrupts;
}

}  // namespace cpuwarden
