// The real-node suite holds the same rules against a kubelet.
#include "agent/daemon/node/preflight.h"
#include "agent/node/derive/derive.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

using enum PreflightVerdict;
using Edits = std::map<std::string, std::string>;

Preflight judged(Scene scene, const Edits& edits = {}, int minor = 34) {
  for (const auto& [name, value] : edits) {
    scene.stage(name, value);
  }
  scene.next_minor = minor;
  derive(scene);
  return Preflight::of(scene);
}

testing::AssertionResult says(const Preflight& preflight, PreflightVerdict verdict,
                              const std::string& reason = "") {
  return preflight.verdict == verdict ? mentions(preflight.json(), reason)
                                      : testing::AssertionFailure() << preflight.text();
}

const std::string kOptions = "cpuManagerPolicyOptions";
const std::string kPolicy = "topologyManagerPolicy";
const Edits::value_type kAlpha = {"allFeatureGates", "CPUManagerPolicyAlphaOptions=true"};

TEST(Restart, EachSettingThatAKubeletRefusesIsUnsafe) {
  for (const auto& [edits, reason] : std::vector<std::pair<Edits, std::string>>{
           {{{kPolicy, "single-numa"}}, "must be one of"},
           {{{"topologyManagerScope", "Pod"}}, "must be one of container, pod"},
           {{{kOptions, "full-pcpu-only=true"}}, "has no policy option"},
           {{{kOptions, "full-pcpus-only=yes"}}, "can't be"},
           {{{kOptions, "align-by-socket=false"}}, "needs the gate"},
           {{{kOptions, "align-by-socket=true"}, kAlpha, {kPolicy, "single-numa-node"}},
            "can't be used with single-numa-node"},
           {{{kOptions, "distribute-cpus-across-cores=true,full-pcpus-only=true"}, kAlpha},
            "exclude each other"},
           {{{kPolicy, "restricted"},
             {"topologyManagerPolicyOptions", "max-allowable-numa-nodes=4"}},
            "can't be"}}) {
    EXPECT_TRUE(says(judged({}, edits), kUnsafe, reason));
  }
}

TEST(Restart, SettingsThatOnlyLookWrongAreSafe) {
  for (const Edits& edits : std::vector<Edits>{
           {{kOptions, "distribute-cpus-across-cores=true,full-pcpus-only=false"}, kAlpha},
           {{kOptions, "align-by-socket=true"}, kAlpha, {kPolicy, "best-effort"}},
           {{"allFeatureGates", "TopologyManagerPolicyOptions=false"}},
           {{kPolicy, "none"}, {"topologyManagerPolicyOptions", "no-such-option=true"}}}) {
    EXPECT_TRUE(says(judged({}, edits), kSafe, "not_judged"));
  }
}

TEST(Restart, TheTargetDecidesWhatDependsOnTheRelease) {
  const Edits gate = {{"allFeatureGates", "CPUManager=true"}};
  EXPECT_TRUE(says(judged({}, gate, 32), kSafe));
  EXPECT_TRUE(says(judged({}, gate, 33), kUnsafe, "has gone since 1.33"));
  EXPECT_TRUE(says(judged({}, gate, 0), kUnknown, "pass --target"));
  EXPECT_TRUE(says(judged({}, gate, 99), kUnknown, "and not 1.99"));
  EXPECT_TRUE(says(judged({}, {{"allFeatureGates", "NoSuchGate=true"}}), kUnknown, "NoSuchGate"));

  Scene v1;
  v1.host.has_cgroup_v1 = true;
  EXPECT_TRUE(says(judged(v1, {}, 34), kSafe));
  EXPECT_TRUE(says(judged(v1, {}, 36), kUnsafe, "failCgroupV1"));
  EXPECT_TRUE(says(judged(v1, {{"failCgroupV1", "false"}}, 36), kSafe));
}

TEST(Restart, APodLargerThanTheFreeWholeCoresIsLostUpTo136) {
  const auto with_pod_on = [](std::string_view list) {
    return Scene().configure(kOptions, "full-pcpus-only=true").pin("dpdk", list);
  };
  EXPECT_TRUE(says(judged(with_pod_on("4-7"), {}, 36), kUnsafe, "SMTAlignmentError"));
  EXPECT_TRUE(mentions(judged(with_pod_on("4-7")).text(), "would end running pods"));
  EXPECT_TRUE(says(judged(with_pod_on("4-7"), {}, 37), kSafe));
  EXPECT_TRUE(says(judged(with_pod_on("2-3")), kSafe));
  EXPECT_TRUE(with_pod_on("4-7").check("checkpoint_invalid").empty());
}

TEST(Restart, AStricterPolicyEndsThePodsThatDoNotMeetIt) {
  EXPECT_TRUE(says(judged(Scene().pin("odd", "1"), {{kOptions, "full-pcpus-only=true"}}), kUnsafe,
                   "default/odd would fail with SMTAlignmentError"));
  const Edits strict = {{kPolicy, "single-numa-node"}};
  EXPECT_TRUE(says(judged(Scene().pin("wide", "2-5"), strict), kUnsafe, "TopologyAffinityError"));
  EXPECT_TRUE(says(judged(Scene().pin("wide", "2-5"), {{kPolicy, "best-effort"}}), kSafe));
  EXPECT_TRUE(says(judged(Scene().pin("narrow", "4-7"), strict), kSafe));
}

TEST(Restart, ADamagedFileOfPodResourcesStopsKubeletsFrom133) {
  const NodeFiles node;
  node.write("var/lib/kubelet/allocated_pods_state", R"({"data":"{\"entr)");
  const auto status_under = [&](const std::string& release) {
    return run(Arguments{cpuwarden_binary(), "preflight", "--target", release} + node.flags())
        .status;
  };
  EXPECT_EQ(status_under("v1.33.2"), 1);
  EXPECT_EQ(status_under("1.32"), 0);
  const Finished bad =
      run(Arguments{cpuwarden_binary(), "preflight", "--target", "latest"} + node.flags());
  EXPECT_EQ(bad.status, 2);
  EXPECT_TRUE(mentions(bad.err, "--target"));
}

TEST(Restart, ALargerReservationTakesTheApiAndAnUnknownOneIsNamed) {
  Scene scene = Scene().pin("dpdk", "2-3");
  scene.sources[Source::kPods] = {};
  EXPECT_TRUE(says(judged(scene, {{"reservedSystemCPUs", "0-1"}}), kUnknown, "more cpu is"));
  scene.kubelet_config = {};
  EXPECT_TRUE(says(judged(scene), kSafe, "reservations are not known"));
}

}  // namespace
}  // namespace cpuwarden::test
