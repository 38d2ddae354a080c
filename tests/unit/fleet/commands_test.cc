// The plugin's binary, against the agent's own routes behind a stand-in API server.
#include <condition_variable>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/fleet/cli/flags.h"
#include "agent/io/documents.h"
#include "tests/support/chart.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

class Fleet : public testing::Test {
 protected:
  Fleet() {
    healthy.pin("busy", "2-3").pin("idle", "4");
    healthy.loads[2] = healthy.loads[3] = {{UsedBy::kOwner, 0.9}};
    healthy.audit().audit();
    leaking.assign("gone", "4-5");
    leaking.audit().audit();
  }

  static AgentStandIn routes_of(const ServedScene& scene, Duration later = 0s) {
    return [&scene, later](const std::string& path) {
      Response response = scene.store.answer(path, scene.now.monotonic + later);
      return Reply{response.status, std::move(response.body)};
    };
  }

  // With its columns one space apart.
  static std::string row_of(const Finished& done, std::string_view node) {
    for (const std::string_view line : split(done.out, '\n')) {
      if (line.starts_with(fmt::format("{} ", node))) {
        return join(words(line), " ");
      }
    }
    return done.out + done.err;
  }

  [[nodiscard]] Document json(const Arguments& arguments) const {
    return must(Document::parse(api.plugin(arguments + Arguments{"-ojson"}).out));
  }

  ServedScene healthy;
  ServedScene leaking;
  FleetApi api;
};

TEST_F(Fleet, StatusHasARowANodeAndThenTheClustersFindings) {
  api.add_agent("good", routes_of(healthy));
  const Finished alone = api.plugin({"status"});
  EXPECT_EQ(alone.status, 0);
  EXPECT_EQ(row_of(alone, "good"), fmt::format("good ok {} 3 1 0 none none", version()));
  EXPECT_TRUE(mentions(alone.out, "No findings; 1 of 1 agent answered. No pod audits"));

  api.add_agent("leaky", routes_of(leaking));
  api.add_pod({.name = "auditor", .node = "good", .component = "cluster"},
              serving(R"({"schema": 1, "version": "1", "findings": [{"kind": "quota_overused",
                          "severity": "warning", "message": "too much", "advice": "Shrink it."}]})"));
  const Finished status = api.plugin({"status"});
  EXPECT_EQ(status.status, 1);
  EXPECT_TRUE(mentions(row_of(status, "leaky"), " 0 0 2 1 "));
  EXPECT_TRUE(
      mentions(unwrapped(status), "(cluster) warning: quota_overused: too much. Next: Shrink it."));
  EXPECT_TRUE(
      mentions(row_of(api.plugin({"status", "-o", "wide"}), "good"), "8 0 warden/agent-good"));
  EXPECT_EQ(json({"status"})["nodes"].items().at(1)["cpus"]["leaked"].integer(), 2);
  EXPECT_EQ(api.plugin({"status", "--node", "node/good"}).status, 0);

  const Document all = json({"findings"});
  ASSERT_EQ(all["findings"].items().size(), 2U);
  EXPECT_EQ(findings_of(all, "core_leaked").at(0)["node"].text(), "leaky");
  EXPECT_EQ(findings_of(all, "quota_overused").at(0)["node"].dump(), R"("")");
  EXPECT_EQ(must(parse_documents(api.plugin({"findings", "-o=yaml"}).out)).at(0).root().dump(),
            all.root().dump());
}

TEST_F(Fleet, EachUnreachableAgentIsNamedWithItsCauseAndNoneCountsAsHealthy) {
  const ServedScene unaudited;
  api.add_agent("good", routes_of(healthy));
  api.add_node("missing");
  api.add_agent("slow", serving("", 0));
  api.add_agent("starting", routes_of(unaudited));
  api.add_agent("stuck", routes_of(healthy, 10min));
  api.add_agent("forbidden", [](const auto&) { return api_failure(403, "no"); });
  api.add_agent("down", [](const auto&) { return api_failure(503, "connection refused"); });
  api.add_agent("older", serving("", 404));
  api.add_agent("newer", serving(R"({"schema": 2})"));
  api.add_agent("invalid", serving("<html>"));
  api.add_agent("ambiguous", routes_of(leaking));
  api.add_pod({.name = "impostor", .node = "ambiguous", .ns = "tenant"}, routes_of(healthy));
  api.add_node("loopback");
  api.add_pod(
      {.name = "l", .node = "loopback", .args = R"(["--web.listen-address=127.0.0.1:10190"])"});

  const Finished findings = api.plugin({"findings", "--request-timeout=3s", "-o", "json"});
  EXPECT_EQ(findings.status, 2);
  const Document report = must(Document::parse(findings.out));
  EXPECT_EQ(report["unreachable"].items().size(), 11U);
  for (const std::string& node : texts(report["unreachable"])) {
    EXPECT_EQ(report["unreachable_because"][node]["agent"].text(), node);
  }
  const Finished status = api.plugin({"status", "--node=good,down,missing"});
  EXPECT_EQ(status.status, 2);
  EXPECT_EQ(row_of(status, "down"), "down down 0.0.9 - - - - -");
  EXPECT_TRUE(mentions(unwrapped(status), "503: connection refused"));
  EXPECT_TRUE(mentions(unwrapped(status), "No findings in what could be seen; 1 of 3"));
  EXPECT_EQ(api.plugin({"findings", "--node=ambiguous", "--agent-namespace=warden"}).status, 1);
}

TEST_F(Fleet, ARunningPodIsPreferredToOneThatCrashes) {
  api.add_node("a");
  api.add_pod({.name = "old", .node = "a", .status = R"({"phase": "Running", "containerStatuses":
      [{"name": "cpuwarden", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}]})"});
  EXPECT_TRUE(mentions(api.plugin({"status"}).out, "its pod is CrashLoopBackOff"));
  api.add_pod({.name = "new", .node = "a"}, routes_of(healthy));
  EXPECT_EQ(api.plugin({"status"}).status, 0);
}

TEST_F(Fleet, AnOlderAgentIsNamed) {
  api.add_agent("old", [&](const std::string& path) {
    return path == "/api/v1/findings" ? routes_of(leaking)(path) : Reply{404, "cpuwarden serves"};
  });
  const Finished status = api.plugin({"status"});
  EXPECT_EQ(status.status, 2);
  EXPECT_TRUE(mentions(row_of(status, "old"), "old older 0.0.9 - - - - "));
  EXPECT_TRUE(mentions(unwrapped(status), "has no /api/v1/status. Upgrade it"));
  const Finished fit = api.plugin({"fit", "--cpus=1"});
  EXPECT_EQ(fit.status, 2);
  EXPECT_TRUE(mentions(unwrapped(fit), "has no /api/v1/admission. Upgrade it"));
}

TEST_F(Fleet, FindingsExitLikeCheck) {
  std::string rest;
  api.add_agent("a", [&](const auto&) { return Reply{200, R"({"schema": 1, )" + rest + "}"}; });
  const auto status_for = [&](const std::string& text, const std::string& fail_on = "warning") {
    rest = text;
    return api.plugin({"findings", "--fail-on", fail_on}).status;
  };
  EXPECT_EQ(status_for(R"("findings": [{"severity": "info"}])"), 0);
  EXPECT_EQ(status_for(R"("findings": [{"severity": "info"}])", "info"), 1);
  EXPECT_EQ(status_for(R"("findings": [{"severity": "critical", "ignored": true}])"), 0);
  EXPECT_EQ(
      status_for(R"("findings": [], "omitted_findings": [{"severity": "warning", "count": 9}])"),
      1);
  EXPECT_EQ(status_for(R"("findings": [], "sources": {"cni": {"state": "absent"}})"), 0);
  EXPECT_EQ(status_for(R"("findings": [], "sources": {"cni": {"state": "error"}})"), 2);
  EXPECT_EQ(status_for(R"("findings": [], "checks": {"core_leaked": "skipped"})"), 2);
}

TEST_F(Fleet, AnAgentsTextCannotSteerTheTerminal) {
  const std::string text = "\033]0;x\a\r\u009b2J\u202e\x7f: #\"";
  // Unescaped where JSON allows it.
  const std::string quoted = "\"\\u001b]0;x\\u0007\\r\u009b2J\u202e\x7f: #\\\"\"";
  api.add_agent("a",
                serving(fmt::format(
                    R"({{"schema": 1, "version": {0}, "cpus": {{"pinned": {0}}}, "verdict": {0},
      "findings": [{{"kind": {0}, "message": {0}, "advice": {0}}}], "sources": {{{0}: {{"state": "error"}}}},
      "ledgers": {{{0}: {{"doubts": [{0}]}}}}, "needs": [{{"state": {0}}}], "unknown": [{0}],
      "cpu_manager": {{"policy": {0}}}}})",
                    quoted)));
  api.add_agent("b", serving(text, 500));
  for (const Arguments& command :
       {Arguments{"status"}, {"findings"}, {"preflight"}, {"doctor"}, {"fit", "--cpus=1"}}) {
    for (const char* format : {"text", "wide", "json", "yaml"}) {
      const Finished done = api.plugin(command + Arguments{"-o", format});
      EXPECT_TRUE(mentions(done.out, "2J"));
      for (const std::string_view line : split(done.out, '\n')) {
        EXPECT_EQ(printable(line), line) << command.front() << " -o " << format;
      }
    }
  }
  for (const char* format : {"json", "yaml"}) {
    const auto documents = must(parse_documents(api.plugin({"findings", "-o", format}).out));
    EXPECT_EQ(documents.at(0)["findings"].items().at(0)["message"].text(), text);
  }
}

TEST_F(Fleet, AgentsAreAskedSideBySideWithinTheBound) {
  constexpr int kAtATime = 4;
  std::mutex mutex;
  std::condition_variable arrival;
  int arrived = 0;
  for (int i = 0; i < 150 * kAtATime; ++i) {  // more than a page
    api.add_agent(fmt::format("n{}", i), [&](const auto&) {
      std::unique_lock lock(mutex);
      const int group_end = ((arrived++ / kAtATime) + 1) * kAtATime;
      arrival.notify_all();
      const bool has_company = arrival.wait_for(lock, 1min, [&] { return arrived >= group_end; });
      return Reply{has_company ? 200 : 500, R"({"schema": 1, "findings": []})"};
    });
  }
  const Finished done = api.plugin({"findings", "--parallel", std::to_string(kAtATime)});
  EXPECT_TRUE(mentions(done.out, "600 of 600 agents answered"));
  EXPECT_EQ(done.err, "");
  EXPECT_EQ(api.most_at_a_time(), kAtATime);
}

TEST_F(Fleet, ATerminalSeesProgress) {
  NEEDS(is_installed("script"), "script");
  api.add_agent("good", routes_of(healthy));
  api.add_agent("hung", serving("", 0));
  const Process terminal({"env", "TERM=xterm", "KUBECONFIG=" + api.kubeconfig(),
                          fmt::format("PLUGIN={}", CPUWARDEN_PLUGIN), "script", "-qfc",
                          R"(exec "$PLUGIN" status --request-timeout=2m)", "/dev/null"});
  EXPECT_TRUE(eventually([&] { return terminal.out().contains("\r\033[KAsked 1 of 2 agents"); }))
      << terminal.out();
}

TEST_F(Fleet, AThrottledRequestIsTriedAgain) {
  api.add_agent("a", routes_of(healthy));
  int requests = 0;
  api.gate = [&](const auto&) {
    return ++requests % 2 == 1 ? api_failure(429, "slow down") : Reply{};
  };
  EXPECT_EQ(api.plugin({"status"}).status, 0);
  EXPECT_EQ(requests, 6);
}

TEST_F(Fleet, RightsInOneNamespaceAreEnough) {
  api.add_agent("a", routes_of(healthy));
  api.gate = [](const std::string& request) {
    return request.contains("/namespaces/warden/") ? Reply{} : api_failure(403, "forbidden");
  };
  EXPECT_TRUE(mentions(api.plugin({"status"}).err, "--agent-namespace"));
  const Finished done = api.plugin({"status", "-n", "warden"});
  EXPECT_EQ(done.status, 0);
  EXPECT_TRUE(mentions(done.err, "may not list nodes"));
  EXPECT_TRUE(
      mentions(api.plugin({"status", "-n", "warden", "-l", "a=b"}).err, "cannot list the nodes"));
}

TEST_F(Fleet, FitListsTheNodesThatAdmitFirst) {
  api.add_agent("full", routes_of(healthy));
  api.add_agent("roomy", routes_of(leaking));
  const Finished fit = api.plugin({"fit", "--cpus", "6", "--memory", "1Gi"});
  EXPECT_EQ(fit.status, 0);
  EXPECT_TRUE(mentions(unwrapped(fit),
                       "roomy admitted 0-1 2-7 - full rejected - - UnexpectedAdmissionError"));
  EXPECT_EQ(api.plugin({"fit", "--cpus=6", "--node=full"}).status, 1);
  const Finished shared =
      api.plugin({"fit", "-f", "-"},
                 "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: a}]}");
  EXPECT_TRUE(mentions(shared.out, "not Guaranteed"));
}

TEST_F(Fleet, AWrongCallNamesItsRemedy) {
  const auto error = [&](const Arguments& arguments) {
    const Finished done = api.plugin(arguments);
    EXPECT_EQ(done.status, 2) << done.out;
    return done.err;
  };
  EXPECT_TRUE(mentions(error({"status"}), "Install the chart"));
  api.add_agent("a", routes_of(healthy));
  EXPECT_TRUE(mentions(error({"findings", "-n", "telco"}), "the namespace is the agents'"));
  EXPECT_TRUE(mentions(error({"status", "--node", "b"}), "there is no node 'b'"));
  EXPECT_TRUE(mentions(error({"status", "--node", "a=b"}), "is not a node's name"));
  EXPECT_TRUE(mentions(error({"status", "a"}), "--node"));
  EXPECT_TRUE(mentions(error({"stats"}), "use status, findings"));
  EXPECT_TRUE(mentions(error({"status", "--cpus", "2"}), "status does not take --cpus"));
  EXPECT_TRUE(mentions(error({"status", "--watch"}), "'--watch' is not a flag"));
  EXPECT_TRUE(mentions(error({"status", "-o"}), "'-o' needs a value"));
  EXPECT_TRUE(mentions(error({"status", "-o", "xml"}), "not one of text, wide, json, yaml"));
  EXPECT_TRUE(mentions(error({"status", "--parallel=0"}), "from 1 to"));
  EXPECT_TRUE(mentions(error({"fit"}), "--cpus N"));
  EXPECT_TRUE(mentions(error({"fit", "--cpus=1.5"}), "whole number of CPUs"));
  EXPECT_TRUE(mentions(error({"fit", "--cpus=1", "--hugepages-1Gi=4"}), "give the total size"));
  EXPECT_TRUE(mentions(error({}), "Usage"));
}

TEST_F(Fleet, CommandsFlagsAndNamesAreCompleted) {
  api.add_agent("alpha", routes_of(healthy));
  api.add_node("beta");
  const auto offered = [&](const Arguments& typed) {
    Arguments names;
    for (const Finished done = api.plugin(Arguments{"__complete"} + typed);
         const std::string_view line : split(trim(done.out), '\n')) {
      names.emplace_back(split(line, '\t').front());
    }
    return join(names, " ");
  };
  EXPECT_EQ(offered({"fi"}), "findings fit :4");
  EXPECT_EQ(offered({"fit", "--huge"}), "--hugepages-2Mi --hugepages-1Gi :4");
  EXPECT_EQ(offered({"status", "--huge"}), ":4");
  EXPECT_EQ(offered({"status", "-o", "y"}), "yaml :4");
  EXPECT_EQ(offered({"status", "--node=b"}), "beta :4");
  EXPECT_EQ(offered({"--context", ""}), "a :4");
  EXPECT_EQ(offered({"fit", "-f", ""}), ":0");
}

TEST(FleetManual, CoversEveryCommandAndFlag) {
  const std::string manual = read_text(CPUWARDEN_SOURCE "/docs/fleet.md");
  for (const FleetCommand& command : fleet_commands()) {
    EXPECT_TRUE(manual.contains(fmt::format("`{}", command.name))) << command.name;
  }
  for (const FleetFlag& flag : fleet_flags()) {
    EXPECT_TRUE(manual.contains(fmt::format("`--{}", flag.name))) << flag.name;
  }
}

}  // namespace
}  // namespace cpuwarden::test
