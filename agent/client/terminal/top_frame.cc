#include "agent/client/terminal/top_frame.h"

#include <algorithm>
#include <set>

#include "agent/base/date.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostIntruders = 5;
constexpr std::size_t kMapLinesOnPage = 34;
constexpr std::size_t kNarrowest = 20;  // below this, lines are cut and not laid out

Line findings_summary(const MachineView& machine) {
  Line line;
  const auto add = [&](std::string_view name, Style style, bool ignored) {
    const auto count = std::ranges::count_if(machine.findings, [&](const FindingView& finding) {
      return finding.ignored == ignored && (ignored || name_of(finding.severity) == name);
    });
    if (count > 0) {
      line.add(line.width() > 0 ? ", " : "").add(fmt::format("{} {}", count, name), style);
    }
  };
  add("critical", Style::kAlarm, false);
  add("warning", Style::kWarning, false);
  add("info", Style::kPlain, false);
  add("ignored", Style::kDim, true);
  Line summary = line.width() > 0 ? Line("findings: ").add(line) : Line("no findings");
  const auto failed =
      std::ranges::count_if(kNodeSources, [&](Source one) { return machine.sources.failed(one); });
  return summary.add(failed > 0 ? "; " + counted(failed, "source") + " in error" : "",
                     Style::kAlarm);
}

Lines heading(const MachineView& machine, const Outage& outage, std::size_t width) {
  std::set<int> cores;
  std::set<int> nodes;
  for (const auto& [id, cpu] : machine.cpus) {
    cores.insert(cpu.place.core);
    nodes.insert(cpu.place.numa_node);
  }
  Lines lines = {
      Line(abridged(machine.node, width / 2), Style::kBold)
          .add(fmt::format(": {}, {}, {}", counted(machine.cpus.size(), "CPU"),
                           counted(cores.size(), "core"), counted(nodes.size(), "NUMA node")))};
  const Line summary = findings_summary(machine);
  if (lines.back().width() + 2 + summary.width() <= width) {
    lines.back().pad_to(width - summary.width()).add(summary);
  } else {
    lines.push_back(summary);
  }
  if (!outage.cause.empty()) {
    lines.emplace_back(
        fmt::format("NO AGENT: this frame is {}s old. Still trying.", outage.length / 1s),
        Style::kAlarm);
    lines.emplace_back(outage.cause, Style::kWarning);
  } else if (machine.is_stale()) {
    append(
        wrap({},
             fmt::format("STALE: the agent has read nothing for {}.", format_duration(machine.age)),
             width, Style::kAlarm),
        lines);
  }
  return lines;
}

// Notes on what the CPU map can't show, and on the marks that it uses.
Lines remarks(const MachineView& machine, std::size_t width) {
  Lines lines;
  const auto say = [&](const std::string& text, Style style) {
    append(wrap({}, text, width, style), lines);
  };
  std::map<std::string, CpuSet> wanted;
  CpuSet isolated;
  for (const auto& [id, cpu] : machine.cpus) {
    if (cpu.has_wrong_epp()) {
      wanted[cpu.wanted_epp].add(id);
    }
    if (cpu.isolated) {
      isolated.add(id);
    }
  }
  for (const auto& [epp, cpus] : wanted) {
    say(fmt::format("* EPP {} is wanted on {}.", epp, cpus.phrase()), Style::kWarning);
  }
  for (const auto& [what, cpus] : {std::pair{"Isolated", isolated}, {"Offline", machine.offline}}) {
    if (!cpus.empty()) {
      say(fmt::format("{}: {}.", what, cpus.phrase()), Style::kDim);
    }
  }
  if (!machine.sources.ok(Source::kBpf)) {
    say(fmt::format("Load and intruders are unknown: {}.", machine.trouble_with(Source::kBpf)),
        Style::kWarning);
  }
  for (const Source source : kNodeSources) {
    const bool is_vital = source == Source::kCgroups ||
                          source == machine.sources.deciding_source(Source::kKubeletCpu) ||
                          source == Source::kTopology;
    if (source != Source::kBpf &&
        (machine.sources.failed(source) || (is_vital && !machine.sources.ok(source)))) {
      say(fmt::format("Checks are skipped: {}.", machine.trouble_with(source)), Style::kWarning);
    }
  }
  return lines;
}

// A few microseconds of kernel threads are on every CPU, so only those that matter are listed.
Lines intruder_table(const MachineView& machine, std::size_t width) {
  const CpuSet intruded = machine.intruded();
  Lines lines;
  std::map<int, Duration> most_taken;
  std::size_t count = 0;
  for (const Intruder& one : machine.intruders) {
    const Duration most = most_taken.try_emplace(one.cpu, one.total).first->second;
    const bool matters = one.total >= most / 20 || one.longest >= machine.intrusion_limits.stay;
    if (intruded.contains(one.cpu) && matters && ++count <= kMostIntruders) {
      Line line(fmt::format("{:>4} {:>8} {:>8} {:>6}  ", one.cpu, format_duration(one.total),
                            format_duration(one.longest), one.stays));
      lines.push_back(line.add(abridged(identity_of(one), width - std::min(width, line.width()))));
    }
  }
  if (count > kMostIntruders) {
    lines.emplace_back(fmt::format("{:31}and {} more", "", count - kMostIntruders), Style::kDim);
  }
  if (count > 0) {
    lines.emplace(lines.begin(), " CPU     TOOK AT WORST  STAYS  INTRUDER (!) IN THE LAST MINUTE",
                  Style::kBold);
  }
  return lines;
}

// The longest first, so that a screen shows what matters even with hundreds of pinned CPUs.
Lines stall_rows(const MachineView& machine, std::size_t width) {
  std::vector<Stall> worst;
  for (const auto& [id, cpu] : machine.cpus) {
    if (cpu.stalls && !cpu.stalls->longest.empty()) {
      worst.push_back(cpu.stalls->longest.front());
    }
  }
  std::ranges::stable_sort(worst, std::greater{}, &Stall::length);
  Lines lines;
  for (const Stall& stall : worst) {
    Line line(fmt::format("{:>4} {:>8} {}  ", stall.cpu, format_duration(stall.length),
                          split(local_time(stall.time), ' ').back()));
    lines.push_back(line.add(abridged(stall.culprit.str(), width - std::min(width, line.width()))));
  }
  if (!lines.empty()) {
    lines.emplace(lines.begin(), " CPU   LENGTH       AT  WORST STALL IN THE LAST 5 MINUTES",
                  Style::kBold);
  }
  return lines;
}

// In CPUs, so that a pod with two busy threads on one CPU runs 1.00 and waits 1.00.
Lines shared_pool_rows(const MachineView& machine, std::size_t width) {
  constexpr double kLeastShown = 0.01;
  Lines lines;
  for (const PodWaits& pod : machine.shared_pool) {
    const auto cpus = [&](Duration time) {
      return to_seconds(time) / to_seconds(std::max<Duration>(pod.recorded, 1ms));
    };
    if (cpus(pod.ran + pod.waited()) >= kLeastShown) {
      Line line(fmt::format("{:6.2f} {:6.2f}  ", cpus(pod.ran), cpus(pod.waited())));
      const std::string blame =
          cpus(pod.waited()) >= kLeastShown ? ", for " + pod.parts().front().str() : "";
      lines.push_back(
          line.add(abridged(pod.pod.str() + blame, width - std::min(width, line.width()))));
    }
  }
  if (!lines.empty()) {
    lines.emplace(lines.begin(), "  RUNS  WAITS  POD IN THE SHARED POOL, IN CPUS", Style::kBold);
  }
  return lines;
}

Zoom closest_zoom(const CpuMap& map, std::size_t most_lines) {
  for (const Zoom zoom : {Zoom::kRows, Zoom::kCells}) {
    if (map.draw(zoom).size() <= most_lines) {
      return zoom;
    }
  }
  return map.draw(Zoom::kLetters).size() < map.draw(Zoom::kCells).size() ? Zoom::kLetters
                                                                         : Zoom::kCells;
}

Lines body(const MachineView& machine, const CpuMap& map, Zoom zoom, std::size_t width) {
  Lines findings;
  for (const FindingView& finding : machine.findings) {
    append(finding.is_tuning_advice() ? Lines() : finding_lines(finding, width), findings);
  }
  if (const auto gaps = std::ranges::count_if(machine.findings, &FindingView::is_tuning_advice);
      gaps > 0) {
    append(
        wrap({},
             fmt::format("`cpuwarden isolation` has advice on {}.", counted(gaps, "host setting")),
             width, Style::kDim),
        findings);
  }
  Lines lines = map.draw(zoom);
  append(remarks(machine, width), lines);
  for (const Lines& section :
       {intruder_table(machine, width), findings, stall_rows(machine, width),
        shared_pool_rows(machine, width), zoom == Zoom::kRows ? Lines() : map.owners()}) {
    if (!section.empty()) {
      lines.emplace_back();
      append(section, lines);
    }
  }
  return lines;
}

Lines clipped(Lines lines, std::size_t columns) {
  for (Line& line : lines) {
    line.clip(columns);
  }
  return lines;
}

}  // namespace

Lines top_page(const MachineView& machine, std::size_t columns) {
  const std::size_t width = std::max(columns, kNarrowest);
  const CpuMap map(machine, width);
  Lines lines = heading(machine, {}, width);
  append(body(machine, map, closest_zoom(map, kMapLinesOnPage), width), lines);
  return clipped(std::move(lines), columns);
}

Lines TopScreen::draw(const MachineView& machine, const Outage& outage, ScreenSize size) {
  const std::size_t width = std::max(size.columns, kNarrowest);
  const CpuMap map(machine, width);
  // The zoom depends only on the screen and the machine, so the map keeps its shape as findings
  // come and go.
  zoom_ = chosen_zoom_ ? *chosen_zoom_ : closest_zoom(map, size.rows * 3 / 5);
  const Lines all = body(machine, map, zoom_, width);

  Lines lines = heading(machine, outage, width);
  window_ = size.rows - std::min(size.rows, lines.size() + 1);
  first_line_ = std::min(first_line_, all.size() - std::min(all.size(), window_));
  const std::size_t end = std::min(all.size(), first_line_ + window_);
  for (std::size_t i = first_line_; i < end; ++i) {
    lines.push_back(all[i]);
  }
  lines.resize(size.rows);
  if (window_ > 0) {
    lines.back() = Line("q quit  z zoom", Style::kDim);
    if (all.size() > window_) {
      lines.back()
          .add("  up/down scroll  ", Style::kDim)
          .add(end < all.size() ? counted(all.size() - end, "more line") : "end", Style::kBold);
    }
  }
  return clipped(std::move(lines), size.columns);
}

void TopScreen::scroll_lines(int count) {
  first_line_ = std::max<std::ptrdiff_t>(0, static_cast<std::ptrdiff_t>(first_line_) + count);
}

void TopScreen::next_zoom() {
  zoom_ = zoom_ == Zoom::kLetters ? Zoom::kRows : static_cast<Zoom>(std::to_underlying(zoom_) + 1);
  chosen_zoom_ = zoom_;
  first_line_ = 0;
}

}  // namespace cpuwarden
