#include "agent/daemon/node/reactor.h"

#include "exporters/http/routes.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/neighbour_files.h"

namespace cpuwarden::test {
namespace {

// The test plays the auditor, so it decides how long an audit takes.
class SlowAudit : public testing::Test {
 protected:
  Now after(Duration time) { return now = {now.monotonic + time, now.wall + time}; }

  void finish() {
    while (auto next = std::exchange(job, std::nullopt)) {
      reactor.finish_audit(auditor.run(std::move(*next)), after(1ms));
    }
  }

  void audit(Duration later) {
    reactor.begin_audit(after(later));
    finish();
  }

  NodeFiles node;
  Options options = parse_command_line(Arguments{"run"} + node.flags() + kCorrecting).value();
  HostInput input{options};
  Auditor auditor{options};
  std::optional<AuditJob> job;
  std::vector<std::shared_ptr<const Audit>> published;
  Reactor reactor{options,
                  input,
                  input.first_snapshot(),
                  {.submit = [this](AuditJob next) { job = std::move(next); },
                   .publish = [this](const auto& audit,
                                     const auto& /*changes*/) { published.push_back(audit); },
                   .report_correction = [](const Correction& /*made*/) {}}};
  Now now = read_clocks();
};

TEST_F(SlowAudit, HoldsUpNoCorrectionAndNoSecondOneStarts) {
  audit(1s);
  published.clear();
  reactor.begin_audit(after(1s));
  node.pin("dpdk", {2});
  reactor.handle_events(after(1ms), true);
  EXPECT_EQ(node.epp(2), "performance");
  EXPECT_EQ(reactor.next_audit(), Instant::max());
  EXPECT_TRUE(published.empty());

  finish();
  EXPECT_EQ(published.size(), 1U);
  EXPECT_LE(reactor.next_audit(), now.monotonic + AuditSchedule::kLeastGap);  // for the new pod
}

TEST_F(SlowAudit, ItsFindingLowersNoCpuThatGotAnOwnerMeanwhile) {
  node.set_epp({2, 5}, "performance");
  audit(1s);
  reactor.begin_audit(after(30s));
  node.pin("dpdk", {2});  // no event has announced it yet
  finish();
  EXPECT_EQ(node.epp(2), "performance");
  EXPECT_EQ(node.epp(5), "balance_power");
}

TEST_F(SlowAudit, ADriftThatItCorrectsIsNeverPublished) {
  node.set_epp({5}, "performance");
  audit(1s);
  audit(30s);
  EXPECT_EQ(node.epp(5), "balance_power");
  ASSERT_EQ(published.size(), 2U);
  EXPECT_TRUE(published.back()->findings.empty());
}

TEST_F(SlowAudit, BringsBackNoPodThatWentAfterItWasRead) {
  node.pin("dpdk", {2});
  audit(1s);
  reactor.handle_events(after(1ms), false);
  reactor.begin_audit(after(1s));
  AuditResult result = auditor.run(std::exchange(job, std::nullopt).value_or(AuditJob{}));
  node.remove_cgroup("dpdk");
  reactor.handle_events(after(1ms), false);
  ASSERT_EQ(node.epp(2), "balance_power");
  reactor.finish_audit(std::move(result), after(1ms));
  EXPECT_EQ(node.epp(2), "balance_power");
}

TEST_F(SlowAudit, IsDueEarlyUnderAnNriPolicyOnlyForAPodWithAGrant) {
  use_policy_none(node);
  std::vector<NriPod> pods;
  const auto place = [&](const NriPod& pod) {
    pods.push_back(pod);
    node.write(kNriCachePath, nri_cache("topology-aware", pods));
    node.start(pod.name, pod.cpuset);
    reactor.handle_events(after(1ms), false);
  };
  place({.name = "dns", .cpuset = cpus("1-7")});
  audit(1s);
  audit(3s);
  const Instant sweep = reactor.next_audit();
  place({.name = "web", .cpuset = cpus("1-7")});
  EXPECT_EQ(reactor.next_audit(), sweep);
  place({.name = "du", .cpuset = cpus("2-3"), .exclusive = cpus("2-3")});
  EXPECT_LT(reactor.next_audit(), sweep);
}

TEST_F(SlowAudit, SeesEveryEditOfTheKubeletsSettingsHoweverSoon) {
  for (int cpu = 0; cpu < 40; ++cpu) {
    node.write("var/lib/kubelet/config.yaml",
               fmt::format("kind: KubeletConfiguration\nreservedSystemCPUs: '{}'\n", cpu % 8));
    reactor.begin_audit(after(1ms));
    ASSERT_TRUE(reactor.snapshot().next_kubelet_config.reserved_cpus.is(CpuSet{cpu % 8}));
  }
}

TEST(Health, FailsWhenOnlyCountersArePublished) {
  const Instant start(1h);
  ReportStore store(start);
  const Report report{std::make_shared<Audit>(), std::make_shared<Observation>()};
  store.publish(report, start);
  store.publish(report, start + 3min);
  EXPECT_EQ(store.answer("/healthz", start + 3min).status, 503U);
  store.publish({std::make_shared<Audit>(), report.observation}, start + 3min);
  EXPECT_EQ(store.answer("/healthz", start + 3min).status, 200U);
}

}  // namespace
}  // namespace cpuwarden::test
