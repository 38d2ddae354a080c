#include "agent/base/date.h"
#include "agent/correct/power_workloads.h"
#include "agent/daemon/changes.h"
#include "agent/daemon/ignore_format.h"
#include "agent/io/clock.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/saved_findings.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

const std::string kNoRules = "version: 1\nignore: []\n";

std::string file_with(const std::string& fields, const std::string& expires = "2100-01-01") {
  return fmt::format("version: 1\nignore:\n- {{{}, reason: known, expires: '{}'}}\n", fields,
                     expires);
}

std::vector<Finding> marked(const Finding& finding, const std::string& fields) {
  return mark_ignored({finding}, must(parse_ignore_rules(file_with(fields))), {});
}

std::string sample() { return read_text(fixture("state/ignore-v1.yaml")); }

TEST(IgnoreFormat, AFileOfVersion1Opens) {
  const IgnoreRules rules = must(parse_ignore_rules(sample()));
  ASSERT_EQ(rules.size(), 3U);
  EXPECT_EQ(rules[0].cpus, cpus("2-3"));
  EXPECT_EQ(rules[0].silence.reason, "kubelet restart is planned");
  EXPECT_EQ(rfc3339(rules[0].silence.expires), "2100-01-31T00:00:00Z");
  EXPECT_EQ(rules[1].patterns.at("kind"), (Arguments{"epp_drift", "cpuset_drift"}));
  EXPECT_EQ(rfc3339(rules[1].silence.expires), "2100-02-01T17:00:00Z");
  EXPECT_EQ(rules[2].patterns.at("id"), Arguments{"230701e5cdb89909"});
}

TEST(IgnoreFormat, AFileAsWindowsSavesItReadsTheSame) {
  std::string utf16 = "\xFF\xFE";
  for (const char byte : "# ours\n" + sample()) {
    utf16 += byte == '\n' ? std::string("\r\0\n\0", 4) : std::string{byte, '\0'};
  }
  EXPECT_EQ(must(parse_ignore_rules(utf16)).at(1).silence,
            must(parse_ignore_rules(sample())).at(1).silence);
  const char* json =
      "\xEF\xBB\xBF// ours\r\n"
      R"({"version": 1, "ignore": [{"cpus": [2, 5], "reason": "r", "expires": "2100-01-01"}]})";
  EXPECT_EQ(must(parse_ignore_rules(json)).at(0).cpus, cpus("2,5"));
}

TEST(IgnoreFormat, AMistakeNamesItsRemedy) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "ignore: []"},
      {"ignore: []", "version: 1"},
      {"version: 2", "upgrade"},
      {"version: 1\nignores: []", "one of version, ignore"},
      {"version: 1\nignore: {kind: core_leaked}", "dash"},
      {"version: 1\nignore: [core_leaked]", "rule 1: it is not a map"},
      {"version: 1\nignore: [{pod: a, expires: 2100-01-01}]", "add `reason:`"},
      {"version: 1\nignore: [{pod: a, reason: r}]", "add `expires:`"},
      {"version: 1\nignore: [{reason: r, expires: 2100-01-01}]", "every finding"},
      {R"({"version": 1, "ignore": [{"pod": "a", "pod": "b"}]})", "twice"},
      {"version: 1\nignore:\n\t- pod: a", "not tabs"},
      {"version:\u00a01\nignore:\n- pod: a", "no-break space"},
      {file_with("namespaec: a"), "namespace, pod"},
      {file_with("kind: core_leak"), "core_leaked"},
      {file_with("severity: warn"), "info, warning, critical"},
      {file_with("ledger: kubelet"), "kubelet_cpu"},
      {file_with("kind: epp_drift, expected: balance-power"), "balance_power"},
      {file_with("id: 2307"), "16 digits"},
      {file_with("pod: ran/du"), "namespace"},
      {file_with("pod: null"), "needs a value"},
      {file_with("cpus: 3-two"), "rule 1: cpus"},
      {file_with("pod: a", "7d"), "like 2030-01-31"},
  };
  for (const auto& [text, remedy] : files) {
    EXPECT_TRUE(mentions(error_of(parse_ignore_rules(text)), remedy)) << text;
  }
}

TEST(Dates, AreReadWithTheirZoneOrRefused) {
  for (const char* text : {"2030-01-31T18:00:00Z", "2030-01-31 18:00 UTC",
                           "2030-01-31T23:30:00.25+05:30", "2030-01-31 10:00:00 -08:00"}) {
    EXPECT_EQ(rfc3339(must(parse_date_or_time(text))), "2030-01-31T18:00:00Z") << text;
  }
  for (const char* text :
       {"2030-02-30", "01/02/2030", "30-01-02", "2030-01-31T18:00:00", "2030-01-31 or so", ""}) {
    EXPECT_FALSE(parse_date_or_time(text)) << text;
  }
  EXPECT_GT(must(parse_date_or_time("9999-12-31")), must(parse_date_or_time("2100-01-01")));
}

TEST(IgnoreRule, NeedsEveryFieldToMatchWhole) {
  const Finding finding{
      .kind = Kind::kCpusetDrift, .cpus = cpus("2-3"), .ns = "ran", .pod = "du-7f9"};
  for (const std::string& fields :
       Arguments{"kind: cpuset_drift", "namespace: ran, pod: du-*", "pod: [cu, du-7f9]",
                 "cpus: 0-3", "severity: warning", "id: " + finding.id()}) {
    EXPECT_TRUE(marked(finding, fields).at(0).ignored) << fields;
  }
  for (const char* fields : {"kind: core_leaked", "pod: du", "namespace: core, pod: du-*",
                             "cpus: 2", "severity: info", "container: '*'"}) {
    EXPECT_EQ(marked(finding, fields), std::vector{finding}) << fields;
  }
  EXPECT_FALSE(marked({.kind = Kind::kIpLeaked}, "cpus: 0-7").at(0).ignored);
}

TEST(IgnoreRule, SplitsAFindingThatIsAboutEachCpu) {
  const auto parts =
      marked({.kind = Kind::kEppDrift, .cpus = cpus("2-5"), .per_cpu = true}, "cpus: 0-3");
  ASSERT_EQ(parts.size(), 2U);
  EXPECT_EQ(std::pair(parts[0].cpus, parts[0].counts()), std::pair(cpus("4-5"), true));
  EXPECT_EQ(std::pair(parts[1].cpus, parts[1].counts()), std::pair(cpus("2-3"), false));
  EXPECT_NE(parts[0].id(), parts[1].id());
}

// Events are posted for what opened and what closed.
TEST(IgnoredFinding, IsAnnouncedOnlyOnceItsRuleIsGone) {
  const Audit loud{.findings = {{.kind = Kind::kCoreLeaked}}};
  const Audit quiet{.findings = marked(loud.findings[0], "kind: core_leaked")};
  for (const auto& [before, after] : {std::pair{Audit{}, quiet}, {loud, quiet}, {quiet, Audit{}}}) {
    const auto changes = FindingChanges::between(before, after);
    EXPECT_TRUE(changes.opened.empty() && changes.closed.empty());
    EXPECT_FALSE(changes.empty());
  }
  const Scratch state;
  must(save_findings(state.root(), "boot", quiet.findings));
  const Audit resumed{.findings = must(load_findings(state.root(), "boot"))};
  EXPECT_TRUE(FindingChanges::between(resumed, quiet).empty());
  EXPECT_EQ(FindingChanges::between(resumed, loud).opened, loud.findings);
}

TEST(IgnoredFinding, IsNotRepairedInAPowerWorkload) {
  Scene scene = Scene().manage("2-3");
  const Finding leak = scene.one("core_leaked");
  EXPECT_TRUE(
      power_workload_corrector().plan(scene, marked(leak, "ledger: power_workload")).empty());
  EXPECT_EQ(power_workload_corrector().plan(scene, marked(leak, "cpus: 2")).at(0).cpus, CpuSet{3});
}

class Silencing : public testing::Test {
 protected:
  [[nodiscard]] Arguments ignoring(const std::string& text) const {
    return {"--ignore-file", node.write("ignore.yaml", text)};
  }
  [[nodiscard]] Finished check(const Arguments& flags) const {
    return run(Arguments{cpuwarden_binary(), "check"} + node.flags() + flags);
  }
  [[nodiscard]] CpuSet fast() const { return node.cpus_at("performance"); }

  // As the kubelet updates a ConfigMap's volume.
  void publish(const std::string& version, const std::string& text) const {
    node.write("map/" + version + "/ignore.yaml", text);
    output_of({"ln", "-s", version, node.path("map/..data_tmp")});
    output_of({"mv", "-T", node.path("map/..data_tmp"), node.path("map/..data")});
  }

  NodeFiles node;
};

TEST_F(Silencing, CheckShowsTheFindingAndPasses) {
  node.assign("dead", cpus("2-3"));
  const Finished text = check(ignoring(sample()));
  EXPECT_EQ(text.status, 0);
  EXPECT_TRUE(mentions(text.out, "ignored warning: core_leaked"));
  EXPECT_TRUE(mentions(text.out, "No findings besides 1 ignored"));
  EXPECT_TRUE(mentions(text.err, "an ignore rule has expired"));
  const Document report =
      must(Document::parse(check(ignoring(sample()) + Arguments{"--output", "json"}).out));
  const Json finding = findings_of(report, "core_leaked").at(0);
  EXPECT_EQ(finding["ignored"].boolean(), true);
  EXPECT_EQ(finding["ignore_reason"].text(), "kubelet restart is planned");

  EXPECT_EQ(check(ignoring(file_with("kind: core_leaked", "2020-01-01"))).status, 1);
  node.assign("other", {5});
  EXPECT_EQ(check(ignoring(sample())).status, 1);
}

TEST_F(Silencing, ABrokenFileAtTheStartIsAWrongCallAndNothingIsWritten) {
  node.pin("dpdk", {2});
  for (const Arguments& flags :
       {ignoring(file_with("kind: drift")), Arguments{"--ignore-file", node.path("none")}}) {
    const Finished finished = check(kCorrecting + flags);
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(mentions(finished.err, flags.back()));
  }
  EXPECT_EQ(fast(), CpuSet{});
}

TEST_F(Silencing, ClusterTakesTheSameRules) {
  const Arguments audit = {cpuwarden_binary(), "cluster", "--once", "--objects",
                           node.write("cluster.yaml", node_with("1Gi") + founding_case())};
  EXPECT_EQ(run(audit).status, 1);
  const Finished quiet = run(audit + ignoring(file_with("ledger: elastic_quota")));
  EXPECT_EQ(quiet.status, 0);
  EXPECT_TRUE(mentions(quiet.out, "ignored warning: quota_overused"));
}

TEST_F(Silencing, TheFastPathLeavesIgnoredCpusAlone) {
  node.pin("dpdk", cpus("6-7"));
  ClockedAuditor agent(node, kCorrecting + ignoring(kNoRules));
  node.write("ignore.yaml", file_with("kind: epp_drift, cpus: '2,6'"));
  node.pin("next", cpus("2-3"));
  node.remove_cgroup("dpdk");
  agent.react();
  EXPECT_EQ(fast(), cpus("3,6"));
  agent.wait(10min);
  EXPECT_EQ(fast(), cpus("3,6"));
}

TEST_F(Silencing, ANewPodIsNotWrittenBeforeItsNameIsKnown) {
  ClockedAuditor agent(node, kCorrecting + ignoring(file_with("pod: bench-*")));
  node.pin("bench-1", {2});
  node.pin("dpdk", {3});
  node.pin("nameless", {4});
  node.remove("var/log/pods/default_nameless_" + uid_of("nameless"));
  agent.react();
  EXPECT_EQ(fast(), CpuSet{});
  agent.audit();
  EXPECT_EQ(fast(), CpuSet{3});
  agent.wait(1min);
  EXPECT_EQ(fast(), cpus("3-4"));
}

TEST_F(Silencing, ACpuIsNotWrittenThroughAnotherOfItsPolicy) {
  node.pin("dpdk", cpus("2-3"));
  for (const int cpu : {2, 3}) {
    node.write(NodeFiles::cpufreq(cpu, "related_cpus"), "2 3\n");
  }
  ClockedAuditor(node, kCorrecting + ignoring(file_with("cpus: 3"))).wait(1min);
  EXPECT_EQ(fast(), CpuSet{});
}

TEST_F(Silencing, CorrectionResumesWhenTheRuleExpires) {
  node.pin("dpdk", {2});
  ClockedAuditor agent(
      node, kCorrecting + ignoring(file_with("pod: dpdk", rfc3339(read_clocks().wall + 1h))));
  EXPECT_TRUE(agent.wait(1min).findings.at(0).ignored);
  EXPECT_EQ(fast(), CpuSet{});
  EXPECT_TRUE(agent.audit(1h).findings.empty());
  EXPECT_EQ(fast(), CpuSet{2});
}

TEST_F(Silencing, TheAgentFollowsAConfigMapAndOutlivesABrokenEdit) {
  node.assign("dead", cpus("2-3"));
  publish("v1", file_with("kind: core_leaked"));
  output_of({"ln", "-s", "..data/ignore.yaml", node.path("map/ignore.yaml")});
  const Agent agent(node.flags() +
                    Arguments{"--grace", "0", "--ignore-file", node.path("map/ignore.yaml")});
  EXPECT_EQ(agent.metric("ignore_file_ok"), 1);
  EXPECT_EQ(agent.metric("findings"), 0);
  EXPECT_EQ(agent.metric("finding_info"), std::nullopt);
  EXPECT_EQ(agent.metric("leaked_cpus"), 0);

  publish("v2", "version: 1\nignore: [");
  ASSERT_TRUE(eventually([&] { return agent.metric("ignore_file_ok") == 0; }));
  EXPECT_EQ(agent.metric("findings_ignored", {"core_leaked"}), 1);
  EXPECT_TRUE(mentions(agent.log(), "keeping its last good rules"));
  EXPECT_FALSE(agent.log().contains("finding opened"));

  publish("v3", kNoRules);
  ASSERT_TRUE(eventually([&] { return agent.metric("ignore_file_ok") == 1; }));
  EXPECT_EQ(agent.metric("findings_ignored"), 0);
  EXPECT_EQ(agent.metric("leaked_cpus"), 2);
  EXPECT_TRUE(mentions(agent.log(), "finding opened"));
}

TEST_F(Silencing, WithoutTheFlagThereIsNoGauge) {
  EXPECT_EQ(Agent(node.flags()).metric("ignore_file_ok"), std::nullopt);
}

}  // namespace
}  // namespace cpuwarden::test
