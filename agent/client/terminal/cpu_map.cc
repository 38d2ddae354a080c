#include "agent/client/terminal/cpu_map.h"

#include <algorithm>
#include <cmath>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kCellWidth = 6;
constexpr std::size_t kLettersInGroup = 16;
constexpr std::size_t kBandGap = 2;
constexpr std::size_t kBarWidth = 10;
constexpr std::size_t kWidthForBars = 72;
constexpr std::size_t kEppWidth = 13;
constexpr std::string_view kPoolLetters = "rs xzu#?";  // by Pool
static_assert(kPoolLetters.size() == kPoolNames.size());

std::size_t label_width(Zoom zoom) { return zoom == Zoom::kLetters ? 5 : 8; }

std::string whole_percent(std::optional<double> share) {
  return share ? fmt::format("{:.0f}%", 100 * *share) : "?";
}

Line epp_of(const CpuView& cpu) {
  std::string name = cpu.epp.empty() ? "-" : cpu.epp;
  if (name.starts_with("balance_")) {
    name = name == "balance_power" ? "bal_power" : "bal_perf";
  }
  return Line(abridged(name, kEppWidth - 2) + (cpu.has_wrong_epp() ? "*" : ""),
              cpu.has_wrong_epp() ? Style::kWarning : Style::kPlain);
}

// Names the CPU's holder, and leaves out the container if that keeps the pod's name whole.
std::string holder_of(const CpuView& cpu, std::size_t column, std::size_t width) {
  const std::size_t room = width - std::min(width, column);
  const std::string pod = ascii(cpu.holder.pod.str());
  const std::string both = pod + " " + ascii(cpu.holder.container);
  return both.size() <= room ? both : abridged(pod, room);
}

// Cut at a comma, so that no part of a number passes for a CPU.
std::string list_within(const CpuSet& cpus, std::size_t width) {
  const std::string list = cpus.str();
  return list.size() <= width ? list : list.substr(0, list.rfind(',', width - 3) + 1) + "..";
}

// The load of the core's busiest thread, in tenths.
char load_digit(const std::vector<const CpuView*>& core) {
  double most = 0;
  for (const CpuView* cpu : core) {
    const auto busy = cpu->busy();
    if (!busy) {
      return '?';
    }
    most = std::max(most, *busy);
  }
  return static_cast<char>('0' + std::min(9L, std::lround(most * 10)));
}

// Lays the bands side by side for as long as they fit.
Lines flow(const std::vector<Lines>& bands, std::size_t width) {
  Lines lines;
  std::size_t top = 0;
  std::size_t left = 0;
  for (const Lines& band : bands) {
    const std::size_t band_width = std::ranges::max_element(band, {}, &Line::width)->width();
    if (left > 0 && left + band_width > width) {
      top = lines.size();
      left = 0;
    }
    lines.resize(std::max(lines.size(), top + band.size()));
    for (std::size_t row = 0; row < band.size(); ++row) {
      lines[top + row].pad_to(left).add(band[row]);
    }
    left += band_width + kBandGap;
  }
  return lines;
}

}  // namespace

CpuMap::CpuMap(const MachineView& machine, std::size_t width)
    : machine_(machine), width_(width), alarming_(machine.intruded()) {
  std::map<std::pair<int, int>, Core> cores;
  for (const auto& [id, cpu] : machine.cpus) {
    cores[{cpu.place.numa_node, cpu.place.core}].push_back(&cpu);
    if (cpu.pool == Pool::kExclusive) {
      pods_.try_emplace(cpu.pod_uid, pods_.size());
    }
    // The load shows an intruder a few seconds before an audit names it.
    if (cpu.watched_for && cpu.taken() > machine.intrusion_limits.share) {
      alarming_.add(id);
    }
  }
  for (const auto& [place, core] : cores) {
    nodes_[place.first].push_back(core);
  }
  CpuSet ignored;
  CpuSet heeded;
  for (const FindingView& finding : machine.findings) {
    if (finding.kind == Kind::kCoreIntruded) {
      (finding.ignored ? ignored : heeded) |= finding.cpus;
    }
  }
  alarming_ -= ignored - heeded;
}

Lines CpuMap::draw(Zoom zoom) const { return zoom == Zoom::kRows ? rows() : grid(zoom); }

Style CpuMap::style_of(const CpuView& cpu) const {
  constexpr auto kPodStyles =
      std::to_array({Style::kGood, Style::kCyan, Style::kMagenta, Style::kBlue});
  switch (cpu.pool) {
    case Pool::kExclusive:
      return kPodStyles.at(pods_.at(cpu.pod_uid) % kPodStyles.size());
    case Pool::kShared:
      return Style::kPlain;
    case Pool::kReserved:
      return Style::kDim;
    case Pool::kConflict:
      return Style::kAlarm;
    default:
      return Style::kWarning;
  }
}

Line CpuMap::letter(const CpuView& cpu) const {
  const char symbol = cpu.pool == Pool::kExclusive
                          ? static_cast<char>('A' + (pods_.at(cpu.pod_uid) % 26))
                          : kPoolLetters.at(std::to_underlying(cpu.pool));
  return Line(std::string(1, symbol), style_of(cpu));
}

Line CpuMap::bar(const CpuView& cpu) const {
  const auto length = [](double share) {
    return std::min(kBarWidth, static_cast<std::size_t>(std::lround(share * kBarWidth)));
  };
  const std::size_t taken = alarming_.contains(cpu.cpu) ? length(cpu.taken()) : 0;
  const std::size_t rest = std::max(length(cpu.busy().value_or(0)), taken) - taken;
  return Line("[", Style::kDim)
      .add(std::string(rest, '|'), style_of(cpu))
      .add(std::string(taken, '!'), Style::kAlarm)
      .pad_to(1 + kBarWidth)
      .add("] ", Style::kDim);
}

Lines CpuMap::rows() const {
  const bool has_bars = width_ >= kWidthForBars;
  Lines lines = {Line(fmt::format("NUMA CORE  CPU {:<12}{:<{}}LOAD  {:{}}OWNER", "POOL", "EPP",
                                  kEppWidth, "", has_bars ? kBarWidth + 3 : 0),
                      Style::kBold)};
  for (const auto& [node, cores] : nodes_) {
    for (const Core& core : cores) {
      for (const CpuView* cpu : core) {
        const bool starts_core = cpu == core.front();
        const bool starts_node = starts_core && &core == &cores.front();
        Line line(fmt::format("{:>4} {:>4} {:>4} ", starts_node ? std::to_string(node) : "",
                              starts_core ? std::to_string(cpu->place.core) : "", cpu->cpu));
        line.add(fmt::format("{:<12}", name_of(cpu->pool)), style_of(*cpu))
            .add(epp_of(*cpu).pad_to(kEppWidth))
            .add(fmt::format("{:>4}", whole_percent(cpu->busy())))
            .add(alarming_.contains(cpu->cpu) ? "! " : "  ", Style::kAlarm)
            .add(has_bars ? bar(*cpu) : Line());
        lines.push_back(line.add(holder_of(*cpu, line.width(), width_), style_of(*cpu)));
      }
    }
  }
  return lines;
}

Line CpuMap::cell(const CpuView& cpu, Zoom zoom) const {
  const bool alarms = alarming_.contains(cpu.cpu);
  if (zoom == Zoom::kLetters) {
    const Line owner = cpu.pool == Pool::kShared ? Line(".") : letter(cpu);
    return alarms ? Line("!", Style::kAlarm) : owner;
  }
  const auto busy = cpu.busy();
  return letter(cpu)
      .add(busy ? fmt::format("{:.0f}", 100 * *busy) : "?", style_of(cpu))
      .add(alarms ? "!" : "", Style::kAlarm);
}

// Some cores of one node: a line of their numbers, and a line for each thread.
Lines CpuMap::band(int node, std::span<const Core> cores, Zoom zoom) const {
  const bool in_letters = zoom == Zoom::kLetters;
  const std::size_t threads = std::ranges::max_element(cores, {}, &Core::size)->size();
  Lines lines(1 + threads);
  lines.front().add(fmt::format("{}{}", in_letters ? "N" : "NUMA ", node), Style::kBold);
  Line loads("load", Style::kDim);
  for (std::size_t i = 0; i < cores.size(); ++i) {
    const std::size_t column =
        label_width(zoom) + (in_letters ? i + (i / kLettersInGroup) : i * kCellWidth);
    if (!in_letters || i % kLettersInGroup == 0) {
      lines.front().pad_to(column).add(std::to_string(cores[i].front()->place.core), Style::kDim);
    }
    for (std::size_t thread = 0; thread < cores[i].size(); ++thread) {
      lines[1 + thread].pad_to(column).add(cell(*cores[i][thread], zoom));
    }
    loads.pad_to(column).add(std::string(1, load_digit(cores[i])));
  }
  if (in_letters) {
    lines.push_back(loads);
  } else {  // so that a neighbour stays put when a load gains a digit
    lines.front().pad_to(label_width(zoom) + (cores.size() * kCellWidth) - 1);
  }
  return lines;
}

Lines CpuMap::grid(Zoom zoom) const {
  const std::size_t room = width_ + 1 - std::min(width_, label_width(zoom));
  const std::size_t in_band = std::max<std::size_t>(
      1,
      zoom == Zoom::kLetters ? room / (kLettersInGroup + 1) * kLettersInGroup : room / kCellWidth);
  std::vector<Lines> bands;
  for (const auto& [node, cores] : nodes_) {
    for (std::size_t first = 0; first < cores.size(); first += in_band) {
      bands.push_back(band(
          node, std::span(cores).subspan(first, std::min(in_band, cores.size() - first)), zoom));
    }
  }
  Lines lines = flow(bands, width_);
  append(
      wrap({},
           zoom == Zoom::kLetters
               ? "N is a NUMA node. A column is a core: owners (. shared, ! intruded), load 0-9."
               : "A column is a core: each thread's owner (see below), % busy, ! if intruded on.",
           width_, Style::kDim),
      lines);
  return lines;
}

Lines CpuMap::owners() const {
  struct Group {
    const CpuView* first = nullptr;
    CpuSet cpus;
    double busy = 0;
    bool is_measured = true;
  };
  std::map<std::tuple<Pool, std::size_t, ContainerName, std::string, bool>, Group> groups;
  std::size_t list_width = 4;
  for (const auto& [id, cpu] : machine_.cpus) {
    const auto key = std::tuple(cpu.pool, value_in(pods_, cpu.pod_uid), cpu.holder, cpu.epp,
                                cpu.has_wrong_epp());
    Group& group = groups.try_emplace(key, Group{.first = &cpu}).first->second;
    const auto busy = cpu.busy();
    group.cpus.add(id);
    group.busy += busy.value_or(0);
    group.is_measured = group.is_measured && busy;
  }
  for (const auto& [key, group] : groups) {
    list_width = std::max(list_width, std::min(group.cpus.str().size(), width_ / 5));
  }
  Lines lines = {Line(
      fmt::format("  {:<12}{:<{}} LOAD  {:<{}}OWNER", "POOL", "CPUS", list_width, "EPP", kEppWidth),
      Style::kBold)};
  for (const auto& [key, group] : groups) {
    const CpuView& cpu = *group.first;
    const std::string load =
        group.is_measured ? whole_percent(group.busy / group.cpus.size()) : "?";
    Line line = letter(cpu);
    line.add(fmt::format(" {:<12}", name_of(cpu.pool)), style_of(cpu))
        .add(fmt::format("{:<{}} {:>4}", list_within(group.cpus, list_width), list_width, load))
        .add(alarming_.intersects(group.cpus) ? "! " : "  ", Style::kAlarm)
        .add(epp_of(cpu).pad_to(kEppWidth));
    lines.push_back(line.add(holder_of(cpu, line.width(), width_), style_of(cpu)));
  }
  return lines;
}

}  // namespace cpuwarden
