#include "agent/sources/host/interrupts.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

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

// Takes /proc/interrupts line by line, since it has a column for each CPU and can run to megabytes.
class TableScan {
 public:
  using Counts = std::map<std::string, std::vector<std::uint32_t>, std::less<>>;

  TableScan(const CpuSet& cpus, Counts& last) : cpus_(cpus), last_(last) {}

  void add_line(std::string_view line) {
    const auto row = words(line);
    if (!std::exchange(has_heading_, true)) {
      add_heading(row);
    } else if (row.size() >= width_ + 2) {  // a total such as ERR is shorter
      add_row(row);
    }
  }

  std::map<int, CpuInterrupts> finish() && {
    last_ = std::move(current_);
    std::map<int, CpuInterrupts> interrupts;
    for (Column& column : columns_) {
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
    std::size_t index = 0;  // in a row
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
        columns_.push_back({.cpu = cpu, .index = width_});
      }
    }
  }

  void add_row(const std::vector<std::string_view>& row) {
    const std::string type(type_of(row, width_));
    const std::string_view number = split(row.front(), ':').front();
    const bool is_device = type == "device";
    std::vector<std::uint32_t> counts;
    if (auto earlier = is_device ? last_.extract(std::string(number)) : Counts::node_type()) {
      counts = std::move(earlier.mapped());
    }
    counts.resize(columns_.size());
    bool has_fired = false;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto count = parse_number<std::uint64_t>(row[columns_[i].index]).value_or(0);
      columns_[i].interrupts.counts[type] += count;
      const auto low_bits = static_cast<std::uint32_t>(count);
      const std::uint32_t rise = low_bits - std::exchange(counts[i], low_bits);
      if (is_device && count > 0) {
        columns_[i].offer({rise, count, names_.size()});
        has_fired = true;
      }
    }
    if (has_fired) {
      names_.push_back(fmt::format("{} {}", number, row.back()));
      current_.emplace(number, std::move(counts));
    }
  }

  const CpuSet& cpus_;
  Counts& last_;
  Counts current_;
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
  if (std::exchange(counted_cpus_, cpus) != cpus) {
    last_counts_.clear();
  }
  if (cpus.empty()) {
    return {};
  }
  TableScan scan(cpus, last_counts_);
  const Status read = read_lines(paths_.procfs + "/interrupts", 64 * kMebibyte,
                                 [&](std::string_view line) { scan.add_line(line); });
  if (!read) {
    return propagate(read);
  }
  auto interrupts = std::move(scan).finish();
  add_times(read_file(paths_.procfs + "/stat").value_or(""), cpus, interrupts);
  return interrupts;
}

}  // namespace cpuwarden
