// The page at `/`. With CPUWARDEN_SCREENSHOTS=FOLDER, each look at it is also saved there.
#include "agent/daemon/node/preflight.h"
#include "agent/io/environment.h"
#include "agent/node/checks/check_list.h"
#include "exporters/http/http_server.h"
#include "tests/support/agent.h"
#include "tests/support/browser.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

std::string page_of(const ServedScene& scene, Duration later = 0s) {
  return scene.store.answer("/", scene.now.monotonic + later).body;
}

TEST(Page, NeverShowsAStartingStuckOrBlindAgentAsHealthy) {
  ServedScene scene;
  EXPECT_EQ(scene.store.answer("/", scene.now.monotonic).status, 200U);
  EXPECT_TRUE(mentions(page_of(scene), "The first audit has not finished"));
  scene.audit();
  EXPECT_TRUE(mentions(page_of(scene), "Findings: none</h2>"));
  EXPECT_FALSE(page_of(scene).contains("is stuck"));
  EXPECT_TRUE(mentions(page_of(scene, 5min), "The agent is stuck"));
  scene.sources[Source::kKubeletCpu] = SourceStatus::error("permission denied");
  scene.audit();
  EXPECT_TRUE(mentions(page_of(scene), "Findings: none in what can be seen"));
  EXPECT_TRUE(mentions(page_of(scene), "kubelet_cpu</h3><p>permission denied"));
}

TEST(Page, WhatWasNotMeasuredIsNotZero) {
  ServedScene scene;
  scene.sources[Source::kBpf] = SourceStatus::absent("off");
  scene.audit().audit();
  EXPECT_TRUE(mentions(page_of(scene), R"("load">?<)"));
  EXPECT_FALSE(page_of(scene).contains(R"("load">0%<)"));
  scene.store.publish({std::make_shared<Audit>(), std::make_shared<Observation>()},
                      scene.now.monotonic);
  EXPECT_TRUE(mentions(page_of(scene), "They are not recorded: "));
}

TEST(Page, AFloodOfFindingsIsCounted) {
  ServedScene scene;
  Audit audit{.findings = Findings(300, {.kind = Kind::kIpLeaked}),
              .omitted = {{.kind = Kind::kIpLeaked, .count = 1000}}};
  audit.findings.push_back({.kind = Kind::kCpusetDrift, .severity = Severity::kCritical});
  scene.store.publish({std::make_shared<Audit>(audit), std::make_shared<Observation>()},
                      scene.now.monotonic);
  const std::string page = page_of(scene);
  EXPECT_TRUE(mentions(page, "Findings: 1 critical, 1300 warning"));
  EXPECT_TRUE(mentions(page, "1101 more are counted"));
  EXPECT_LT(page.find("cpuset_drift"), page.find("ip_leaked"));
}

TEST(Page, TheClustersAuditorHasOneWithoutCpus) {
  const Scratch files;
  const Agent auditor(
      {"--objects", files.write("o.yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}}")}, {},
      "cluster");
  const std::string page = auditor.get("/").body;
  EXPECT_TRUE(mentions(page, "<h1>The cluster</h1>"));
  EXPECT_FALSE(page.contains("<h2>CPUs"));
}

class PageInChromium : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(is_installed("chromium"), "chromium");
    scene.now = {std::chrono::steady_clock::now(), std::chrono::system_clock::now()};
    server = must(HttpServer::start({{"127.0.0.1", "0"}}, scene.store));
    browser.emplace();
  }

  // Publishes the scene with the last 50 minutes' stalls, as a running agent would.
  void publish(const std::function<Duration(int cpu, int minutes_ago)>& stalled) {
    scene.audit().audit();
    Findings findings;
    for (const char* kind : {"core_leaked", "epp_drift"}) {
      findings.push_back(scene.one(kind));
      findings.back().since = scene.now.wall - 7min;
    }
    Audit audit = summarize(scene, run_checks(scene), findings);
    audit.preflight = Preflight::of(scene).verdict;
    Observation observation{.usage = scene.usage, .stalls = {scene.stalls, ""}};
    for (int ago = 49; ago >= 0; --ago) {
      std::vector<StallReading> readings;
      for (const int cpu : scene.ownership.in(Pool::kExclusive)) {
        const Duration lost = stalled(cpu, ago);
        readings.push_back({.cpu = cpu, .causes = {{{lost, 2}}}, .stalls = {{.length = lost / 2}}});
      }
      observation.stall_minutes.add(readings, scene.now.monotonic - (ago * 1min));
    }
    scene.store.publish(
        {std::make_shared<Audit>(audit), std::make_shared<Observation>(observation)},
        scene.now.monotonic);
  }

  void open(Browser::Screen screen = {}) {
    browser->open(fmt::format("http://127.0.0.1:{}/", server->port()), screen);
  }

  std::string text_of(const std::string& selector) {
    return browser->evaluate(
        fmt::format(R"(document.querySelector('{}').innerText.replace(/\s+/g, ' '))", selector));
  }

  // How many of the selector's elements meet a condition on `e`.
  int count(const std::string& selector, const std::string& condition = "true") {
    return std::stoi(browser->evaluate(fmt::format(
        "[...document.querySelectorAll('{}')].filter(e => {}).length", selector, condition)));
  }

  // From 0 for black to 255 for white.
  int brightness_of(const std::string& property) {
    return std::stoi(browser->evaluate(
        fmt::format(R"(getComputedStyle(document.body).{}.match(/\d+/g)[1])", property)));
  }

  void expect_to_read_well(const std::string& name) {
    for (const Browser::Screen screen :
         {Browser::Screen{1100, false}, {1100, true}, {1600, false}, {1600, true}, {600, false}}) {
      const std::string look =
          fmt::format("{}-{}-{}", name, screen.width, screen.is_dark ? "dark" : "light");
      SCOPED_TRACE(look);
      open(screen);
      EXPECT_EQ(count("html, .cpu, .cpu span", "e.scrollWidth > e.clientWidth"), 0);
      EXPECT_EQ(count(".cpu", "e.checkVisibility()"), scene.topology.online.size());
      const int contrast = brightness_of("color") - brightness_of("backgroundColor");
      EXPECT_GT(screen.is_dark ? contrast : -contrast, 200);
      EXPECT_EQ(browser->evaluate("performance.getEntriesByType('resource').length"), "0");
      EXPECT_EQ(count("script"), 0);
      if (const std::string folder = environment("CPUWARDEN_SCREENSHOTS"); !folder.empty()) {
        browser->save_screenshot(fmt::format("{}/{}.png", folder, look));
      }
    }
  }

  ServedScene scene;
  std::optional<HttpServer> server;
  std::optional<Browser> browser;
};

TEST_F(PageInChromium, EightCpus) {
  scene.pin("du-0", "2-3", "poller").assign("upf-0", "4", "upf").set_epp("2-4", "performance");
  scene.loads = {{0, {{UsedBy::kHost, 0.12}}},
                 {2, {{UsedBy::kOwner, 1.0}}},
                 {3, {{UsedBy::kOwner, 0.64}}},
                 {6, {{UsedBy::kPod, 0.31}}}};
  scene.sources[Source::kCni] = SourceStatus::error("cannot list /var/lib/cni: Permission denied");
  scene.stalls[2].culprits = {{.culprit = {.name = "backup", .origin = "backup.service"}}};
  publish([](int cpu, int ago) {
    return cpu == 2 && ago % 15 == 0 ? 300ms : (1 + (ago * cpu % 5)) * Duration(20'000);
  });
  expect_to_read_well("8-cpus");
  EXPECT_EQ(
      text_of("#stalls2 figcaption"),
      "CPU 2 default/du-0 1.2s in all, the longest 150ms; lately most by backup (backup.service)");
  EXPECT_EQ(count("figure"), 2);
  // Ten minutes were not recorded, and 300 ms lies between the lines for 1 ms and 1 s.
  EXPECT_EQ(browser->evaluate("b = document.querySelector('#stalls2 path + path').getBBox(), [b.x, "
                              "b.width, b.height].join()"),
            "10,49,23");
  EXPECT_EQ(text_of("#cpu3"), "3 exclusive default/du-0 poller 64% performance");
  EXPECT_EQ(text_of("#cpu4"), "4 leaked default/upf-0 upf 0% performance");
  EXPECT_EQ(text_of("#cpu6"), "6 shared 31% balance_power");
  EXPECT_EQ(count(".core"), 4);
  EXPECT_TRUE(mentions(text_of("#findings"), "WARNING core_leaked in kubelet_cpu"));
  EXPECT_TRUE(mentions(text_of("#findings"), "Next: Check that the kubelet is running"));
  EXPECT_TRUE(mentions(text_of("#blind"), "BLIND cni cannot list"));
}

TEST_F(PageInChromium, FiveHundredAndTwelveCpus) {
  scene.cpu_ledger.default_set = scene.topology.online = cpus("0-511");
  for (const int cpu : scene.topology.online) {
    const int core = cpu % 256;
    scene.topology.cpus[cpu] = {.core = core, .socket = core / 128, .numa_node = core / 64};
    scene.cpufreq[cpu] = {.epp = "balance_power", .governor = "powersave", .policy = {cpu}};
    scene.loads[cpu] = {{UsedBy::kPod, (cpu * 37 % 101) / 100.0}};
  }
  for (int pod = 0; pod < 30; ++pod) {
    const int core = (8 * pod) + 4;
    const std::string list = fmt::format("{}-{},{}-{}", core, core + 3, core + 256, core + 259);
    const std::string name = fmt::format("gateway-7c9d8f6b5-{}", pod);
    (pod == 5 ? scene.assign(name, list) : scene.pin(name, list)).set_epp(list, "performance");
  }
  publish([](int cpu, int ago) {
    return cpu == 470 && ago == 9 ? 2s : (1 + ((ago + 1) * cpu % 23)) * Duration(9000);
  });
  expect_to_read_well("512-cpus");
  EXPECT_TRUE(mentions(text_of("figure"), "CPU 470"));
  EXPECT_EQ(count("figure"), 232);
  EXPECT_EQ(count("figure", "e.checkVisibility()"), 12);
  open({.width = 1600});
  EXPECT_EQ(count(".core"), 256);
  EXPECT_EQ(text_of("#cpu44"), "44 leaked F 12% P");
  EXPECT_EQ(text_of("#cpu212"), "212 AA 67% P");
  EXPECT_TRUE(
      mentions(text_of("#owners"), "AA default/gateway-7c9d8f6b5-26 app CPUs 212-215,468-471"));
  EXPECT_EQ(count("#cpus", "e.offsetHeight < 1800"), 1);
}

TEST_F(PageInChromium, NamesStayText) {
  const std::string name = R"("'></title><script>alert(1)</script><img src=/x>&amp;{})";
  scene.host.name = name;
  scene.pin("live", "2", name).assign(name, "4").set_epp("2", name);
  scene.sources[Source::kCni] = SourceStatus::error(name + "\u202e\xff");
  scene.stalls[2].culprits = {{.culprit = {.name = name}}};
  scene.set_epp("4", "performance");
  publish([](int /*cpu*/, int /*ago*/) { return 1ms; });
  open();
  EXPECT_EQ(count("script, img"), 0);
  for (const char* selector :
       {"h1", "#stalls2", "#cpu2 .owner", "#cpu2 .epp", "#findings", "#blind"}) {
    EXPECT_TRUE(mentions(text_of(selector), name)) << selector;
  }
  EXPECT_FALSE(text_of("#blind").contains("\u202e"));
  EXPECT_TRUE(mentions(browser->evaluate("document.title"), name));
  EXPECT_TRUE(mentions(browser->evaluate("document.querySelector('#cpu2').title"), name));
}

}  // namespace
}  // namespace cpuwarden::test
