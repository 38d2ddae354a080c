#include <csignal>

#include "agent/cli/command_line.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

Finished cpuwarden(const Arguments& arguments) {
  return run(Arguments{cpuwarden_binary()} + arguments);
}

Finished check(const Scratch& node, const Arguments& flags = {}) {
  return cpuwarden(Arguments{"check", "--path.rootfs", node.root(), "--path.state",
                             node.path("state"), "--grace", "0"} +
                   flags);
}

Document report_on(const Scratch& node) {
  return must(Document::parse(check(node, {"--output", "json"}).out));
}

TEST(Check, CopiesOfHealthyNodesGiveNothing) {
  for (const char* name : {"healthy", "healthy-v1", "init-container", "crio-48"}) {
    const Scratch node;
    node.unpack_node(name);
    const Finished finished =
        check(node, {"--require", "cgroups,kubelet_cpu,kubelet_config,cpufreq,pod_logs"});
    EXPECT_EQ(finished.status, 0) << name << finished.out << finished.err;
  }
}

TEST(Check, CopiesOfNodesWithADeletedPodGiveTheLeak) {
  for (const char* name : {"deleted-pod", "deleted-pod-v1"}) {
    const Scratch node;
    node.unpack_node(name);
    const Document report = report_on(node);
    ASSERT_EQ(findings_above_info(report).size(), 1U) << name;
    EXPECT_EQ(findings_of(report, "core_leaked").at(0)["cpus"].text(), "2-3");
    EXPECT_EQ(report["node"].text(), "worker");
    EXPECT_EQ(report["checks"]["core_intruded"].text(), "skipped");
  }
}

TEST(Check, ExitStatus) {
  NodeFiles node;
  EXPECT_EQ(check(node).status, 0);
  EXPECT_EQ(check(node, {"--require", "bpf"}).status, 2);
  node.assign("dead", {2});
  EXPECT_EQ(check(node).status, 1);
  EXPECT_EQ(check(node, {"--grace", "1h"}).status, 1);  // a copy is not waited for
  EXPECT_EQ(check(node, {"--fail-on", "critical"}).status, 0);
  EXPECT_EQ(check(node, {"--checks.disable", "core_leaked"}).status, 0);
  node.write("var/lib/kubelet/config.yaml", "[");
  EXPECT_EQ(check(node).status, 1);
  EXPECT_EQ(check(node, {"--fail-on", "critical"}).status, 2);
}

TEST(Check, ADisabledKindIsListedAsSkippedAndNotCorrected) {
  NodeFiles node;
  node.pin("dpdk", {2});
  const Finished finished =
      check(node, kCorrecting +
                      Arguments{"--checks.disable", "core_leaked, epp_drift", "--output", "json"});
  EXPECT_EQ(finished.status, 0);
  const Document report = must(Document::parse(finished.out));
  for (const char* kind : {"core_leaked", "epp_drift"}) {
    EXPECT_TRUE(mentions(report["skipped_because"][kind].text(), "--checks.disable"));
  }
  EXPECT_EQ(node.epp(2), "balance_power");
  EXPECT_TRUE(mentions(finished.err, "nothing to correct"));
}

TEST(Check, InfoFailsOnlyOnRequestAndARequiredSourceIsNamed) {
  const NodeFiles node;
  node.set_epp({5}, "performance");
  EXPECT_EQ(check(node, {"--require", "cgroups,cpufreq"}).status, 0);
  EXPECT_EQ(check(node, {"--fail-on", "info"}).status, 1);
  const Finished finished = check(node, {"--require", "cgroups", "--require", "pods"});
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(mentions(finished.err, "source=pods"));
}

TEST(Check, NamesStayTextOnTheTerminal) {
  NodeFiles node;
  node.assign("evil\x1b[2J", {2});
  node.name("evil\x1b[2J");
  const std::string shown = check(node).out;
  EXPECT_TRUE(mentions(shown, "default/evil\\u001b[2J"));
  EXPECT_FALSE(shown.contains('\x1b'));
}

TEST(CommandLine, AWrongCallNamesTheRemedy) {
  const std::vector<std::pair<Arguments, std::string>> calls = {
      {{"chekc"}, "use run, check"},
      {{"check", "--grase", "1s"}, "--grace"},
      {{"check", "--grace", "30"}, "like 30s"},
      {{"check", "--epp.shared", "balance-power"}, "balance_power"},
      {{"check", "--epp.shared", "default"}, "reads back as something else"},
      {{"check", "--epp.exclusive", "performance"}, "--epp.shared"},
      {{"check", "--checks.disable", "leak"}, "core_leaked"},
      {{"check", "--fail-on", "warn"}, "info, warning, critical"},
      {{"check", "--require", "cgroup"}, "cgroups, cpufreq"},
      {{"check", "--require", "autoscalers"}, "of cluster only"},
      {{"check", "--path.rootfs", "/no/such"}, "/no/such"},
      {{"check", "--correct", "power-workloads", "--grace", "0"}, "--grace above 0"},
      {{"check", "--epp.annotation-namespaces", "ran"}, "--epp.shared"},
      {{"run", "--web.listen-address", "10190"}, ":10190"},
  };
  for (const auto& [arguments, remedy] : calls) {
    const Finished finished = cpuwarden(arguments);
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(mentions(finished.err, remedy));
  }
}

TEST(CommandLine, AnErrorNamesItsFlagOnce) {
  EXPECT_TRUE(
      mentions(cpuwarden({"check", "--grace", "30"}).err, "cpuwarden: --grace: '30' is not"));
}

TEST(CommandLine, OutputThatCannotBeWrittenIsAFailure) {
  const NodeFiles node;
  node.make_folder("state");
  for (const Arguments& call :
       {Arguments{"--help"}, Arguments{"revert"} + node.flags(), Arguments{"check"} + node.flags(),
        Arguments{"doctor"} + node.flags(), Arguments{"preflight"} + node.flags(),
        Arguments{"capture", node.path("c.tar.gz")} + node.flags()}) {
    const Finished finished =
        run(Arguments{"sh", "-c", R"(exec "$@" >/dev/full)", "sh", cpuwarden_binary()} + call);
    EXPECT_NE(finished.status, 0) << call.front();
    EXPECT_TRUE(mentions(finished.err, "cannot write the output"));
  }
}

TEST(CommandLine, TakesValuesEitherWayAndNoAbbreviation) {
  const auto parse = [](const Arguments& more) {
    return parse_command_line(Arguments{"run"} + more);
  };
  EXPECT_EQ(parse({"--grace=7s"}).value().settings.grace, 7s);
  EXPECT_EQ(parse({"--kubelet.flags", "--a=b"}).value().kubelet.flags, "--a=b");
  EXPECT_TRUE(parse({"--dry-run"}).value().dry_run);
  EXPECT_FALSE(parse({"--dry-run=false"}).value().dry_run);
  EXPECT_TRUE(mentions(parse({"--corr", "epp"}).error().text, "does not take '--corr'"));
  EXPECT_TRUE(mentions(parse({"--dry-run", "no"}).error().text, "does not take 'no'"));
  EXPECT_TRUE(mentions(parse({"--grace"}).error().text, "needs a value"));
}

TEST(CommandLine, HelpHasExamplesAndVersionANumber) {
  for (const Arguments& command : {Arguments{},
                                   {"run"},
                                   {"check"},
                                   {"preflight"},
                                   {"doctor"},
                                   {"capture"},
                                   {"cluster"},
                                   {"revert"}}) {
    EXPECT_TRUE(mentions(cpuwarden(command + Arguments{"--help"}).out, "Examples:"));
  }
  EXPECT_TRUE(mentions(cpuwarden({"--version"}).out, "cpuwarden 0."));
}

TEST(Revert, PutsBackOnlyWhatStillHoldsOurValue) {
  NodeFiles node;
  node.pin("dpdk", cpus("2-3"));
  ASSERT_EQ(check(node, kCorrecting).status, 0);
  node.set_epp({3}, "power");
  const Arguments revert = Arguments{"revert"} + node.flags();

  EXPECT_TRUE(mentions(cpuwarden(revert + Arguments{"--dry-run"}).out, "would set EPP of CPU 2"));
  EXPECT_EQ(node.epp(2), "performance");
  EXPECT_TRUE(mentions(cpuwarden(revert).out, "left CPU 3 alone"));
  EXPECT_EQ(node.epp(2), "balance_power");
  EXPECT_EQ(node.epp(3), "power");
  EXPECT_TRUE(mentions(cpuwarden(revert).out, "nothing to revert"));
}

TEST(Revert, DoesNothingAfterARebootOrBesideACorrectingAgent) {
  NodeFiles node;
  node.pin("dpdk", {2});
  {
    const Agent agent(node.flags() + kCorrecting);
    EXPECT_EQ(cpuwarden(Arguments{"revert"} + node.flags()).status, 2);
  }
  node.write("proc/sys/kernel/random/boot_id", "boot-2\n");
  EXPECT_EQ(cpuwarden(Arguments{"revert"} + node.flags()).status, 0);
  EXPECT_EQ(node.epp(2), "performance");
}

TEST(Run, ServesItsRoutesAndStopsCleanly) {
  NodeFiles node;
  node.pin("dpdk", cpus("2-3"));
  Agent agent(node.flags() + kCorrecting);
  EXPECT_EQ(agent.get("/healthz").status, 200);
  EXPECT_EQ(agent.get("/nope").status, 404);
  EXPECT_EQ(agent.report()["schema"].integer(), 1);
  const Document map = must(Document::parse(agent.get("/api/v1/cpus").body));
  EXPECT_EQ(map["cpus"].items().at(3)["pod"].text(), "dpdk");
  EXPECT_EQ(map["cpus"].items().at(5)["numa_node"].integer(), 1);
  EXPECT_EQ(agent.metric("numa_cpus", {R"(numa_node="0")", "exclusive"}), 2);
  EXPECT_EQ(agent.metric("numa_free_whole_cores"), 2);
  EXPECT_EQ(agent.metric("findings"), 0);

  const Finished rival =
      cpuwarden(Arguments{"run", "--web.listen-address", agent.address()} + node.flags());
  EXPECT_EQ(rival.status, 1);
  EXPECT_TRUE(mentions(rival.err, "in use"));
  agent.signal(SIGTERM);
  EXPECT_EQ(agent.wait(), 0);
  EXPECT_EQ(node.epp(2), "performance");
}

TEST(Run, AnOpenFindingSurvivesARestart) {
  NodeFiles node;
  node.assign("dead", {2});
  const std::string before =
      Agent(node.flags() + Arguments{"--grace", "0"}).await_finding("core_leaked").dump();
  const Agent agent(node.flags() + Arguments{"--grace", "1h"});
  EXPECT_EQ(findings_above_info(agent.report()), std::vector{before});
}

TEST(Preflight, SafeUnsafeAndUnknown) {
  for (const auto& [name, status, says] : {std::tuple{"healthy", 0, "safe:"},
                                           {"two-numa-nodes", 0, "safe:"},
                                           {"rejected-pod", 0, "safe:"},
                                           {"cpu-offline", 1, "CPU 7, no longer online"},
                                           {"hugepages-resized", 1, "memory_manager_state"}}) {
    const Scratch node;
    node.unpack_node(name);
    const Finished finished = cpuwarden({"preflight", "--path.rootfs", node.root()});
    EXPECT_EQ(finished.status, status) << name;
    EXPECT_TRUE(mentions(finished.out, says));
  }
  const NodeFiles node;
  node.remove("var/lib/kubelet/config.yaml");
  EXPECT_EQ(cpuwarden(Arguments{"preflight"} + node.flags()).status, 2);
}

TEST(Check, ACutCheckpointIsBothAnErrorAndAFinding) {
  const NodeFiles node;
  node.write("var/lib/kubelet/memory_manager_state", R"({"policyName":"Sta)");
  const Document report = report_on(node);
  EXPECT_EQ(report["sources"]["kubelet_memory"]["state"].text(), "error");
  EXPECT_EQ(findings_of(report, "checkpoint_invalid").at(0)["ledger"].text(), "kubelet_memory");
}

}  // namespace
}  // namespace cpuwarden::test
