#include <algorithm>

#include "agent/base/text.h"
#include "agent/client/terminal/top_frame.h"
#include "agent/client/terminal/tty.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// Numbered as Intel does: all first threads, and then their siblings. Core 0 is reserved, and
// every fourth after it is a busy pod's.
MachineView machine_of(int cpu_count, int nodes = 1, int threads = 2) {
  MachineView machine{.node = "worker"};
  machine.intrusion_limits = {0.01, 5ms};
  for (const Source source : kNodeSources) {
    machine.sources[source] = SourceStatus::ok();
  }
  const int cores = cpu_count / threads;
  for (int id = 0; id < cpu_count; ++id) {
    CpuView& cpu = machine.cpus[id];
    const int core = id % cores;
    cpu.cpu = id;
    cpu.place = {.core = core, .numa_node = core * nodes / cores};
    cpu.pool = core == 0 ? Pool::kReserved : Pool::kShared;
    cpu.epp = "balance_power";
    cpu.load = {0, 0.2, 0, 0, 0.8, 0};
    if (core % 4 == 1) {
      cpu.pool = Pool::kExclusive;
      cpu.pod_uid = std::to_string(core);
      cpu.holder = {{"telco", fmt::format("upf-{}", core)}, "app"};
      cpu.epp = "performance";
      cpu.watched_for = 1min;
      cpu.load = {1, 0, 0, 0, 0, 0};
    }
  }
  return machine;
}

void intrude(MachineView& machine, const std::string& process = "hog") {
  machine.cpus.at(1).load = {0.7, 0.3, 0, 0, 0, 0};
  machine.intruders = {{1, UsedBy::kPod, process, "default/web", 40, 18s, 8ms},
                       {1, UsedBy::kKernel, "kworker", "", 3, 1ms, 1ms}};
  machine.findings = {{.kind = Kind::kCoreIntruded,
                       .kind_name = "core_intruded",
                       .cpus = {1},
                       .message = process + " ran there"}};
}

std::string page(const MachineView& machine) { return to_text(top_page(machine, 80), false); }

std::string screen(const MachineView& machine, ScreenSize size = {}) {
  return to_text(TopScreen().draw(machine, {}, size), false);
}

TEST(TopLayout, ASmallMachineHasALineForEachCpu) {
  MachineView machine = machine_of(8, 2);
  intrude(machine);
  machine.cpus.at(5).wanted_epp = "power";
  EXPECT_EQ(page(machine),
            R"(worker: 8 CPUs, 4 cores, 2 NUMA nodes                        findings: 1 warning
NUMA CORE  CPU POOL        EPP          LOAD               OWNER
   0    0    0 reserved    bal_power     20%  [||        ]
             4 reserved    bal_power     20%  [||        ]
        1    1 exclusive   performance  100%! [|||||||!!!] telco/upf-1 app
             5 exclusive   performance* 100%  [||||||||||] telco/upf-1 app
   1    2    2 shared      bal_power     20%  [||        ]
             6 shared      bal_power     20%  [||        ]
        3    3 shared      bal_power     20%  [||        ]
             7 shared      bal_power     20%  [||        ]
* EPP power is wanted on CPU 5.

 CPU     TOOK AT WORST  STAYS  INTRUDER (!) IN THE LAST MINUTE
   1      18s      8ms     40  hog (pod default/web)

warning  core_intruded: hog ran there
)");
}

TEST(TopLayout, TwoCpusWithoutThreads) {
  EXPECT_TRUE(
      mentions(screen(machine_of(2, 1, 1)), "        1    1 exclusive   performance  100%"));
}

TEST(TopLayout, NinetySixCpusShowEachThreadsLoadOnOneScreen) {
  MachineView machine = machine_of(96, 2);
  intrude(machine);
  const std::string shown = screen(machine);
  EXPECT_TRUE(mentions(shown, "NUMA 0  0     1     2     3     4     5     6"));
  EXPECT_TRUE(mentions(shown, "\n        r20   A100! s20   s20   s20   B100  s20"));
  EXPECT_TRUE(mentions(shown, "NUMA 1  36    37"));
  EXPECT_TRUE(mentions(shown, "core_intruded"));
  EXPECT_TRUE(mentions(page(machine), "100%! performance  telco/upf-1 app"));
}

TEST(TopLayout, FiveHundredAndTwelveCpusAreAllOnOneScreen) {
  for (const int nodes : {1, 2, 4, 8}) {
    MachineView machine = machine_of(512, nodes);
    intrude(machine);
    const std::string shown = screen(machine);
    const std::size_t start = shown.find("N0 ");
    const std::string map = shown.substr(start, shown.find("N is a") - start);
    EXPECT_EQ(std::ranges::count(map, '.'), 512 - 128 - 2) << shown;
    EXPECT_TRUE(mentions(map, "r!...B...C...D.. .E"));
    EXPECT_TRUE(mentions(map, "load 2922292229222922 29"));
  }
}

TEST(TopLayout, NothingSpillsOverAnyScreen) {
  for (const int cpu_count : {2, 8, 96, 512}) {
    MachineView machine = machine_of(cpu_count, std::min(cpu_count / 2, 4));
    intrude(machine, std::string(200, 'x'));
    for (const ScreenSize size :
         {ScreenSize{1, 1}, {9, 3}, {40, 10}, {80, 2}, {80, 24}, {300, 90}}) {
      TopScreen top;
      for (int zoom = 0; zoom < 3; ++zoom, top.next_zoom()) {
        const Lines lines = top.draw(machine, {std::string(std::size_t{150} * zoom, 'y')}, size);
        EXPECT_EQ(lines.size(), size.rows);
        EXPECT_LE(std::ranges::max_element(lines, {}, &Line::width)->width(), size.columns);
      }
    }
  }
}

TEST(TopLayout, ANarrowScreenFoldsTheMapAndLosesNoCpu) {
  const std::string shown = to_text(CpuMap(machine_of(96, 2), 40).draw(Zoom::kCells), false);
  const auto cells = words(shown);
  EXPECT_EQ(std::ranges::count(cells, "s20"), 96 - 24 - 2);
  for (const std::string_view line : split(shown, '\n')) {
    EXPECT_LE(line.size(), 40U);
  }
}

TEST(TopLayout, AShortScreenCountsFindingsAndScrollsToThem) {
  MachineView machine = machine_of(96, 2);
  intrude(machine);
  TopScreen top;
  const auto shown = [&] { return to_text(top.draw(machine, {}, {80, 8}), false); };
  const std::string first = shown();
  EXPECT_TRUE(mentions(first, "1 warning"));
  EXPECT_TRUE(mentions(first, "more lines"));
  EXPECT_FALSE(first.contains("hog ran there"));
  std::string seen;
  for (int page = 0; page < 9; ++page, top.scroll_pages(1)) {
    seen += shown();
  }
  EXPECT_TRUE(mentions(seen, "hog ran there"));
  EXPECT_TRUE(mentions(seen, "s shared      2-4,6-8,10-12,.. "));
  EXPECT_TRUE(mentions(shown(), "scroll  end"));
  top.scroll_lines(-999);
  EXPECT_EQ(shown(), first);
}

TEST(TopLayout, WhatIsIgnoredOrBriefRaisesNoAlarm) {
  MachineView machine = machine_of(8);
  machine.intruders = {{1, UsedBy::kKernel, "kworker", "", 3, 1ms, 1ms}};
  EXPECT_FALSE(page(machine).contains('!')) << page(machine);
  intrude(machine);
  machine.findings.front().ignored = true;
  EXPECT_TRUE(mentions(page(machine), "findings: 1 ignored"));
  EXPECT_TRUE(mentions(page(machine), "ignored  core_intruded"));
  EXPECT_FALSE(page(machine).contains("%!"));
}

TEST(TopLayout, BlindnessIsShownAndIsNotIdleness) {
  MachineView machine = machine_of(2);
  machine.sources[Source::kBpf] = SourceStatus::absent("no BTF");
  machine.sources[Source::kKubeletCpu] = SourceStatus::error("cut short");
  machine.cpus.at(0).load.reset();
  machine.cpus.at(1).load = {0, 0, 0, 0, 0, 1};
  const std::string shown = page(machine);
  EXPECT_FALSE(shown.contains('%')) << shown;
  EXPECT_TRUE(mentions(shown, "no findings; 1 source in error"));
  EXPECT_TRUE(mentions(shown, "Load and intruders are unknown: bpf is absent: no BTF."));
  EXPECT_TRUE(mentions(shown, "kubelet_cpu is in error: cut short"));
}

TEST(StyledText, IsPrintableAsciiWhateverGoesIn) {
  EXPECT_EQ(ascii("a\033[2J\n\xC2\x9B\xE2\x80\xAE\xE2\x80\x8F"),
            R"(a\u001b[2J\u000a\u009b\u202e\u200f)");
  EXPECT_EQ(ascii("\u65E5\U0001F600\xFF"), R"(\u65e5\ud83d\ude00\ufffd)");
  EXPECT_EQ(abridged("telco/upf-7d9c5b-x2x4z", 14), "telco/..-x2x4z");
  EXPECT_EQ(Line("a").add("b", Style::kGood).str(true), "a\033[0;32mb\033[0m");
  EXPECT_EQ(to_text(wrap(Line("> "), "one two threefourfive", 10), false),
            "> one two\n  threefou\n  rfive\n");
}

TEST(Keys, AnUnknownSequenceIsNotTakenForItsLetters) {
  EXPECT_EQ(decode_keys("\033OQ\033[1;2Q\033[Bx\033[6~q\033["),
            (std::vector{Input::kDown, Input::kPageDown, Input::kQuit}));
}

}  // namespace
}  // namespace cpuwarden::test
