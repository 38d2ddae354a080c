// The page at `/`. With CPUWARDEN_SCREENSHOTS=FOLDER, each look at it is also saved there.
#include "agent/daemon/node/history_routes.h"
#include "agent/daemon/node/preflight.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"
#include "agent/node/checks/check_list.h"
#include "exporters/http/http_server.h"
#include "tests/support/agent.h"
#include "tests/support/browser.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_history.h"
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
  EXPECT_TRUE(mentions(page_of(scene), ">Healthy.<"));
  EXPECT_FALSE(page_of(scene).contains("is stuck"));
  EXPECT_TRUE(mentions(page_of(scene, 5min), "The agent is stuck"));
  scene.sources[Source::kKubeletCpu] = SourceStatus::error("permission denied");
  scene.audit();
  EXPECT_TRUE(mentions(page_of(scene), ">Blind.</b> The agent cannot read kubelet_cpu."));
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
  EXPECT_TRUE(mentions(page_of(scene), "Stalls are not recorded: "));
  EXPECT_TRUE(mentions(page_of(scene), ">Blind.</b> No check could run."));
}

TEST(Page, AFloodOfFindingsIsCounted) {
  ServedScene scene;
  Audit audit{.findings = Findings(300, {.kind = Kind::kIpLeaked}),
              .omitted = {{.kind = Kind::kIpLeaked, .count = 1000}}};
  audit.findings.push_back({.kind = Kind::kCpusetDrift, .severity = Severity::kCritical});
  scene.store.publish({std::make_shared<Audit>(audit), std::make_shared<Observation>()},
                      scene.now.monotonic);
  const std::string page = page_of(scene);
  EXPECT_TRUE(mentions(page, ">At fault.</b> Open findings: 1 critical, 1300 warning"));
  EXPECT_TRUE(mentions(page, "1101 more are counted"));
  EXPECT_LT(page.find("cpuset_drift"), page.find("ip_leaked"));
}

TEST(Page, AFaultIsPendingUntilItHasOutlastedTheGrace) {
  NodeFiles node;
  node.pin("dpdk", {2, 3});
  node.start("web", cpus("0-7"));
  const auto page_with = [&](const char* grace) {
    return Agent(node.flags() + Arguments{"--bpf", "off", "--grace", grace}).get("/").body;
  };
  EXPECT_TRUE(mentions(page_with("1h"), ">Pending.<"));
  const std::string page = page_with("0");
  EXPECT_TRUE(mentions(page, ">At fault.<"));
  EXPECT_TRUE(mentions(page, R"(<code class="command">)" + cpuwarden_binary() + " fix "));
  EXPECT_TRUE(mentions(page, R"(title="cpuset_drift">! drift</a>)"));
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

  void publish() {
    scene.audit().audit();
    Findings findings;
    for (const char* kind : {"core_leaked", "epp_drift"}) {
      findings.push_back(scene.one(kind));
      findings.back().since = scene.now.wall - 7min;
      findings.back().severity = Severity::kWarning;
    }
    findings.push_back(
        {.kind = Kind::kIsolationGap, .severity = Severity::kInfo, .message = "The tick runs"});
    Audit audit = summarize(scene, run_checks(scene), findings);
    audit.preflight = Preflight::of(scene).verdict;
    scene.store.publish(
        {std::make_shared<Audit>(audit),
         std::make_shared<Observation>(
             Observation{.usage = scene.usage, .stalls = {scene.stalls, ""}, .waits = {{}, ""}})},
        scene.now.monotonic);
  }

  // Gives the server a history of the last hour, without ten of its minutes. `change` may add to
  // each minute's readings.
  void serve_history(MadeUpNode& node,
                     const std::function<void(int minutes_ago, LostTimeReadings&)>& change) {
    const auto history = std::make_shared<HistoryStore>(files.root(), 32 * kMebibyte);
    for (int ago = 58; ago >= 0; ago -= ago == 40 ? 11 : 1) {
      const Now end{scene.now.monotonic - (ago * 1min),
                    std::chrono::floor<std::chrono::minutes>(scene.now.wall) - (ago * 1min)};
      LostTimeReadings readings = node.minute(end);
      change(ago, readings);
      MadeUpNode::feed(*history, readings, end);
    }
    for (auto& [path, route] : history_routes(history)) {
      scene.store.add_slow_route(path, std::move(route));
    }
  }

  void open(Browser::Screen screen = {}) {
    browser->open(address.empty() ? fmt::format("http://127.0.0.1:{}/", server->port()) : address,
                  screen);
  }

  void follow(const std::string& selector) {
    address = browser->evaluate(fmt::format(
        "(a => new URL(a.getAttribute('href'), location).href)(document.querySelector('{}'))",
        selector));
    open();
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
         {Browser::Screen{1100, false}, {1100, true}, {1600, false}, {375, false}}) {
      const std::string look =
          fmt::format("{}-{}-{}", name, screen.width, screen.is_dark ? "dark" : "light");
      SCOPED_TRACE(look);
      open(screen);
      EXPECT_EQ(count("html, .cpu, .cpu span", "e.scrollWidth > e.clientWidth"), 0);
      EXPECT_EQ(count(".cpu", "e.checkVisibility()"),
                address.empty() ? scene.topology.online.size() : 0);
      const int contrast = brightness_of("color") - brightness_of("backgroundColor");
      EXPECT_GT(screen.is_dark ? contrast : -contrast, 200);
      EXPECT_EQ(browser->evaluate("performance.getEntriesByType('resource').length"), "0");
      EXPECT_EQ(count("script"), 0);
      if (const std::string folder = environment("CPUWARDEN_SCREENSHOTS"); !folder.empty()) {
        browser->save_screenshot(fmt::format("{}/{}.png", folder, look));
      }
    }
  }

  Scratch files;
  ServedScene scene;
  std::string address;  // empty for the node's page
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
  scene.stalls[2].culprits = {
      {{.name = "backup", .by = UsedBy::kHost, .origin = "backup.service"}, {2}, 1200ms}};
  publish();
  expect_to_read_well("8-cpus");
  open();
  EXPECT_EQ(text_of("#health"), "AT FAULT. Open findings: 2 warning. The agent cannot read cni.");
  EXPECT_EQ(text_of(".harmed"),
            "default/du-0 lost 1.2s in 60s (2% of a CPU) to backup (backup.service) on CPU 2.");
  EXPECT_EQ(count("#findings article", "e.checkVisibility()"), 2) << "info is folded away";
  EXPECT_EQ(
      count(
          "#findings article",
          "e.id == 'finding-' + e.querySelector('.id').textContent && e.querySelector('.command')"),
      3);
  EXPECT_EQ(count(".fault", "document.querySelector(e.hash)"), 1);
  EXPECT_EQ(text_of("#cpu3"), "3 exclusive default/du-0 poller 64% performance");
  EXPECT_EQ(text_of("#cpu4"), "4 leaked default/upf-0 upf ! drift 0% performance");
  EXPECT_EQ(text_of("#cpu6"), "6 shared 31% balance_power");
  EXPECT_EQ(count(".core"), 4);
  EXPECT_TRUE(mentions(text_of("#findings"), "WARNING core_leaked in kubelet_cpu"));
  EXPECT_TRUE(mentions(text_of("#findings"), "Next: Restart the kubelet"));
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
  publish();
  expect_to_read_well("512-cpus");
  open({.width = 1600});
  EXPECT_EQ(count(".core"), 256);
  EXPECT_EQ(text_of("#cpu44"), "44 leaked Z ! 12% P");
  EXPECT_EQ(text_of("#cpu212"), "212 T 67% P");
  EXPECT_TRUE(
      mentions(text_of("#owners"), "T default/gateway-7c9d8f6b5-26 app CPUs 212-215,468-471"));
  EXPECT_EQ(count("#cpus", "e.offsetHeight < 1800"), 1);
}

TEST_F(PageInChromium, NamesStayText) {
  const std::string name = R"("'></title><script>alert(1)</script><img src=/x>&amp;{})";
  scene.host.name = name;
  scene.pin("live", "2", name).assign(name, "4").set_epp("2", name);
  scene.sources[Source::kCni] = SourceStatus::error(name + "\u202e\xff");
  scene.stalls[2].culprits = {{{.name = name}, {2}, 9s}};
  scene.set_epp("4", "performance");
  publish();
  MadeUpNode node(2, 1);
  serve_history(node, [&](int /*minutes_ago*/, LostTimeReadings& readings) {
    StallReading& reading = readings.stalls.front();
    reading.pod.name = name;
    reading.stalls = {{reading.end - 9s,
                       1s,
                       0,
                       reading.pod,
                       name,
                       {.name = name},
                       false,
                       "",
                       1,
                       name,
                       1,
                       {},
                       {name}}};
  });
  open();
  EXPECT_EQ(count("script, img"), 0);
  for (const char* selector :
       {"h1", ".harmed", "#cpu2 .owner", "#cpu2 .epp", "#findings", "#blind"}) {
    EXPECT_TRUE(mentions(text_of(selector), name)) << selector;
  }
  EXPECT_FALSE(text_of("#blind").contains("\u202e"));
  EXPECT_TRUE(mentions(browser->evaluate("document.title"), name));
  EXPECT_TRUE(mentions(browser->evaluate("document.querySelector('#cpu2').title"), name));

  follow("#pods > p > a");
  follow(".harmed a");
  EXPECT_EQ(count("script, img"), 0);
  for (const char* selector : {"h1", "#verdict", "#longest-stalls"}) {
    EXPECT_TRUE(mentions(text_of(selector), name)) << selector;
  }
}

TEST_F(PageInChromium, APodThatHasGoneHasItsPageAndItsTrace) {
  scene.audit();
  MadeUpNode node(6, 1);
  WallTime bad;
  serve_history(node, [&](int minutes_ago, LostTimeReadings& readings) {
    if (StallReading& reading = readings.stalls.front(); minutes_ago == 17) {
      Stall& stall = reading.stalls.front();
      stall.time = bad = reading.end - 53s;
      stall.culprit = stall.parts.back().culprit = {
          .name = "tar", .by = UsedBy::kHost, .origin = "archive.service"};
      stall.length = stall.parts.back().length = 4s;
      reading.culprits.push_back({stall.culprit, {0}, 4s, 1});
      reading.causes.front().time += 4s;
    }
  });
  open();
  follow("#pods > p > a");
  expect_to_read_well("all-pods");
  follow(".harmed a");
  expect_to_read_well("pod");
  open();
  EXPECT_EQ(text_of("h1"), node.pod(0).str());
  EXPECT_EQ(count("#stalls rect"), 49) << "ten minutes were not recorded";
  EXPECT_GE(count("#stalls .axis span"), 3);
  EXPECT_TRUE(mentions(text_of("#longest-stalls tr + tr"),
                       rfc3339(bad, 3).substr(11, 12) + " 4s tar (archive.service)"));
  EXPECT_EQ(count("#longest-waits"), 0);
  const Document trace = must(
      Document::parse(http_get(browser->evaluate("document.querySelector('#trace').href")).body));
  EXPECT_GT(trace["traceEvents"].items().size(), 49 * OpenMinute::kStallsOfAPod);

  browser->evaluate(
      "[...document.querySelectorAll('#stalls rect')].sort((a, b) => a.y.baseVal.value - "
      "b.y.baseVal.value)[0].parentNode.id = 'tallest'");
  follow("#tallest");
  EXPECT_TRUE(mentions(text_of("#verdict"), "Likeliest cause: It lost 4s at"));
  EXPECT_EQ(text_of("#verdict .command"),
            "systemctl set-property -- archive.service AllowedCPUs=0");
}

}  // namespace
}  // namespace cpuwarden::test
