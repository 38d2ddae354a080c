#include "agent/sources/common/capture.h"

#include <fcntl.h>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "agent/kube/paths.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/source.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/cni_files.h"
#include "tests/support/expect.h"
#include "tests/support/fake_api.h"
#include "tests/support/owned_node.h"

namespace cpuwarden::test {
namespace {

const Arguments kAnonymize = {"--anonymize"};

Finished on_node(const Arguments& command, const Scratch& node) {
  return run(Arguments{cpuwarden_binary()} + command + Arguments{"--path.rootfs", node.root()});
}

// A capture, unpacked.
struct Replica : Scratch {
  explicit Replica(const Scratch& node, const Arguments& flags = {}) {
    const Finished captured = on_node(Arguments{"capture", "-"} + flags, node);
    if (captured.status != 0) {
      throw std::runtime_error(captured.err);
    }
    output_of({"tar", "-C", root(), "-xz"}, captured.out);
    all_bytes = output_of({"gzip", "-d"}, captured.out);
  }

  std::string all_bytes;  // the names of files too
};

const Arguments kWhole = {"id", "kind", "severity", "cpus", "pod", "object", "message", "advice"};
const Arguments kNameless = {"kind", "ledger", "severity", "cpus", "pod_uid", "expected", "actual"};

// The exit status, what was skipped, and these fields of each finding.
std::multiset<std::string> verdict_on(const Scratch& node, const Arguments& fields,
                                      const Arguments& flags = {}) {
  const Finished checked =
      on_node(Arguments{"check", "--output", "json"} + kDeclared + flags, node);
  const Document report = must(Document::parse(checked.out));
  std::multiset<std::string> lines = {std::to_string(checked.status),
                                      report["skipped_because"].dump()};
  for (const Json finding : report["findings"].items()) {
    std::string line;
    for (const std::string& field : fields) {
      line += finding[field].text() + "|";
    }
    lines.insert(line);
  }
  return lines;
}

std::string cpu_map_of(const Scratch& node, const Arguments& flags = {}) {
  const Scratch state;
  const Agent agent(Arguments{"--path.rootfs", node.root(), "--path.state", state.root()} + flags);
  return must(Document::parse(agent.get("/api/v1/cpus").body))["cpus"].dump();
}

void expect_round_trip(const Scratch& node, const Arguments& flags = {}) {
  EXPECT_EQ(verdict_on(Replica(node, flags), kWhole), verdict_on(node, kWhole, flags));
  EXPECT_EQ(verdict_on(Replica(node, flags + kAnonymize), kNameless),
            verdict_on(node, kNameless, flags));
}

TEST(Capture, EveryRealNodeReplaysToTheSameFindings) {
  const auto archives = must(list_folder(fixture("nodes")));
  ASSERT_FALSE(archives.empty());
  for (const FolderEntry& archive : archives) {
    SCOPED_TRACE(archive.name);
    const Scratch node;
    node.unpack_node(split(archive.name, '.').front());
    const Arguments objects = {"--objects", node.path("objects.json")};
    expect_round_trip(node, objects);
    const Replica replica(node, objects);
    EXPECT_EQ(verdict_on(replica, kWhole, {"--objects", replica.path("objects.json")}),
              verdict_on(node, kWhole, objects));
    EXPECT_EQ(cpu_map_of(replica), cpu_map_of(node, objects));
    EXPECT_EQ(on_node({"preflight"}, replica).out, on_node({"preflight"}, node).out);
  }
}

TEST(Capture, OneOfVersion1Replays) {
  const Scratch replica;
  output_of({"tar", "-C", replica.root(), "-xzf", fixture("state/capture-v1.tar.gz")});
  const Document report = must(Document::parse(
      run({"env", "NODE_NAME=elsewhere", cpuwarden_binary(), "check", "--path.rootfs",
           replica.root(), "--output", "json", "--require", "pods,cgroups,cni,kubelet_config"})
          .out));
  EXPECT_EQ(report["node"].text(), "node-1");
  EXPECT_EQ(report["sources"]["pods"]["state"].text(), "ok");
  const Json leak = findings_of(report, "core_leaked").at(0);
  EXPECT_EQ(leak["cpus"].text(), "2-3");
  EXPECT_EQ(on_node({"preflight"}, replica).status, 0);

  replica.write("cpuwarden-capture.json", R"({"version": 3})");
  EXPECT_TRUE(mentions(on_node({"check"}, replica).err, "upgrade cpuwarden"));
}

TEST(Capture, OneOfVersion2Replays) {
  const Scratch replica;
  output_of({"tar", "-C", replica.root(), "-xzf", fixture("state/capture-v2.tar.gz")});
  const Document report =
      must(Document::parse(on_node({"check", "--output", "json"}, replica).out));
  EXPECT_EQ(report["sources"]["pods"]["state"].text(), "ok");
  std::set<std::string> left_behind;
  for (const Json finding : findings_of(report, "tuning_drift")) {
    left_behind.insert(finding["resource"].text() + " " + finding["cpus"].text());
  }
  EXPECT_EQ(join(left_behind, ", "), "governor 5, irq_affinity 2-3, resume_latency 5");
}

// Private names have "acme" in them, and secrets "hunter2".
class SecretiveNode : public CniFiles {
 public:
  SecretiveNode() {
    const std::string uid = uid_of("acme-du");
    write("proc/sys/kernel/hostname", "acme-node\n");
    write("proc/cpuinfo", "vendor_id : GenuineIntel\nflags : sse\nSerial : hunter2\n");
    write("proc/interrupts", " CPU2\n24: 5 PCI-MSI acme0-rx\n");
    std::string objects = read_text(fixture("secretive-objects.yaml"));
    write("objects.yaml", objects.replace(objects.find("UID"), 3, uid));

    start("acme-du", cpus("2-3"));
    name("acme-du", "acme-app", id_of("acme-du"));
    remove(fmt::format("var/log/containers/acme-du_default_app-{}.log", id_of("acme-du")));
    write(fmt::format("var/log/pods/default_acme-du_{}/acme-app/0.log", uid), "hunter2");
    add_cgroup(cgroup_of("acme-du") + "/acme.service", cpus("2-3"));
    add_cgroup("sys/fs/cgroup/system.slice/hunter2.service", cpus("0-7"));

    write(
        "var/lib/kubelet/cpu_manager_state",
        fmt::format(
            R"({{"policyName":"static","defaultCpuSet":"0-1,4-7","entries":{{"{}":{{"acme-app":"2-3"}}}},"checksum":0}})",
            uid));
    write("var/lib/kubelet/config.yaml",
          read("var/lib/kubelet/config.yaml") + "\nstaticPodURLHeader: {Authorization: [hunter2]}");
    write("var/lib/kubelet/kubeadm-flags.env", "ARGS=--provider-id=hunter2");
    write("var/lib/kubelet/pki/kubelet.key", "hunter2");
    write("etc/kubernetes/kubelet.conf", "kind: Config\nusers: [{user: {token: hunter2}}]");
    const auto holder = [](const std::string& pod) {
      return fmt::format(
          R"({{"PodUID":"{}","ContainerName":"acme-app","ResourceName":"acme.example/nic",
                             "DeviceIDs":{{"0":["acme-vf"]}},"AllocResp":"hunter2"}})",
          uid_of(pod));
    };
    write("var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
          fmt::format(R"({{"Data":{{"PodDeviceEntries":[{},{}]}}}})", holder("acme-du"),
                      holder("web")));

    write("etc/cni/net.d/calico-kubeconfig", "hunter2");
    write(
        "etc/cni/net.d/20-hunter2.conf",
        R"({"name":"acme-net","token":"hunter2","ipam":{"subnet":"10.1.0.0/28","key":"hunter2"}})");
    hold("acme-net", "10.1.0.5", "acme-gone", "acme0");
    write(
        fmt::format("var/lib/cni/results/acme-net-{}-acme0", id_of("acme-gone", "sandbox")),
        R"({"kind":"cniCacheV1","config":"hunter2","capabilityArgs":{"a":"hunter2"},"cniArgs":[["KEY","hunter2"],
              ["K8S_POD_NAME","acme-gone"],["K8S_POD_NAMESPACE","acme-ran"],["K8S_POD_UID","gone"]]})");
    write("run/crio/cpu/cpu5/cpufreq/scaling_governor", "schedutil");
  }

  [[nodiscard]] Arguments objects() const { return {"--objects", path("objects.yaml")}; }
};

TEST(Capture, HoldsNoSecretAndWhenAnonymousNoName) {
  const SecretiveNode node;
  const Replica plain(node, node.objects());
  EXPECT_FALSE(plain.all_bytes.contains("hunter2"));
  EXPECT_TRUE(plain.all_bytes.contains("acme-du"));
  const Replica anonymous(node, node.objects() + kAnonymize);
  EXPECT_FALSE(anonymous.all_bytes.contains("hunter2"));
  EXPECT_FALSE(anonymous.all_bytes.contains("acme"));

  node.write("var/lib/kubelet/cpu_manager_state", R"({"entries":{"u":{"acme-app":"2)");
  node.write("var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\nreservedSystemCPUs: acme");
  EXPECT_FALSE(Replica(node, kAnonymize).all_bytes.contains("acme"));
}

TEST(Capture, WhatIsCutDownStillGivesItsFindings) {
  const SecretiveNode node;
  const std::string kinds = join(verdict_on(node, {"kind"}, node.objects()), " ");
  for (const char* kind : {"core_leaked", "epp_drift", "device_conflict", "ip_leaked",
                           "cni_cache_stale", "label_stale", "tuning_drift"}) {
    EXPECT_TRUE(mentions(kinds, kind));
  }
  expect_round_trip(node, node.objects());
}

TEST(Capture, OtherOwnersLedgersReplayWithoutTheirSecrets) {
  OwnedNode node;
  node.write(cdi_path("acme-du"), cdi_spec("acme-du", {1}));
  node.write(kDraCheckpointPath, dra_checkpoint({{"acme-du", {1}}}));
  node.write(kNriCachePath,
             nri_cache("topology-aware", {{"acme-cu", {2}, {2}}, {"acme-gone", {3}, {3}}}));
  std::string du = running_pod_json("acme-du", R"({"claims":[{"name":"acme"}]})");
  du.insert(du.find(R"("nodeName")"),
            R"("resourceClaims":[{"name":"acme","resourceClaimName":"acme-du-cpus"}],)");
  node.serve(
      {du, running_pod_json("acme-cu"), koordlet_json(),
       running_pod_json(
           "acme-db", R"({"requests":{"cpu":"1"}})",
           R"(,"annotations":{"scheduling.koordinator.sh/resource-status":"{\"cpuset\":\"4\",\"x\":\"hunter2\"}"})")});
  for (const char* pod : {"acme-du", "acme-cu", "acme-db"}) {
    node.start(pod, {7});
  }
  ASSERT_EQ(node.findings().size(), 4U) << join(node.findings(), "\n");
  expect_round_trip(node, node.objects());
  EXPECT_FALSE(Replica(node, node.objects()).all_bytes.contains("hunter2"));
  EXPECT_FALSE(Replica(node, node.objects() + kAnonymize).all_bytes.contains("acme"));
}

TEST(Capture, WhatCouldNotBeReadDoesNotReplayAsEmpty) {
  NodeFiles node;
  node.assign("dead", {2});
  node.write("var/lib/kubelet/device-plugins/kubelet_internal_checkpoint", "{");
  node.write("var/lib/kubelet/memory_manager_state", R"({"policyName":"Sta)");
  node.write("var/lib/kubelet/config.yaml", "[");
  EXPECT_TRUE(mentions(on_node({"capture", "-"}, node).err, "source=kubelet_config"));
  EXPECT_EQ(verdict_on(Replica(node, kAnonymize), kNameless), verdict_on(node, kNameless));
}

TEST(Capture, NeedsNoFlagsToReplayWhatFlagsSupplied) {
  NodeFiles node;
  node.pin("dpdk", {1});
  node.remove("var/lib/kubelet/config.yaml");
  expect_round_trip(node, {"--reserved-cpus", "0-1"});
  // A node whose only pod was force-deleted.
  expect_round_trip(
      node,
      {"--node-name", "n", "--objects",
       node.write("objects.yaml",
                  "{apiVersion: v1, kind: Node, metadata: {name: n}}\n---\n"
                  "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: another}}")});
}

TEST(Capture, AnonymousCheckpointsAreAsValidAsTheyWere) {
  const auto sum_after_capture = [](const std::string& checkpoint) {
    const NodeFiles node;
    node.write("var/lib/kubelet/cpu_manager_state", checkpoint);
    const std::string captured =
        Replica(node, kAnonymize).read("var/lib/kubelet/cpu_manager_state");
    EXPECT_FALSE(captured.contains("app")) << captured;
    return must(parse_cpu_checkpoint(captured)).checksum;
  };
  const std::string state =
      R"({"policyName":"static","defaultCpuSet":"0,3-7","entries":{"u1":{"app":"1-2"}})";
  EXPECT_EQ(sum_after_capture(state + R"(,"checksum":3353807530})"), Checksum::kGood);
  EXPECT_EQ(sum_after_capture(state + R"(,"checksum":3353807531})"), Checksum::kBad);

  std::uint32_t sum = 0x811c9dc5;
  for (const char byte : "(string)" + state + "}") {
    sum = (sum ^ static_cast<unsigned char>(byte)) * 0x01000193;
  }
  const auto v4 = [&](std::uint32_t stored) {
    return JsonObject().text("data", state + "}").number("dataChecksum", stored).str();
  };
  EXPECT_EQ(sum_after_capture(v4(sum)), Checksum::kGood);
  EXPECT_EQ(sum_after_capture(v4(sum + 1)), Checksum::kBad);
}

TEST(Capture, ListsTheApiPageByPageAndRecordsWhatItWasRefused) {
  const auto page = [](const std::string& pod, const std::string& next) {
    return fmt::format(
        R"({{"metadata":{{"continue":"{1}"}},"items":[{{"metadata":{{"name":"{0}","uid":"{0}"}},"spec":{{"nodeName":"n"}}}}]}})",
        pod, next);
  };
  FakeApi api;
  api.answers[Collection::named(kNodeType, "n").page_path("")] =
      R"({"items":[{"metadata":{"name":"n"}}]})";
  api.answers[pods_on("n").page_path("")] = page("first", "more");
  api.answers[pods_on("n").page_path("more")] = page("second", "");
  const SourceOptions options;
  Snapshot snapshot;
  snapshot.host.name = "n";
  Capture capture{options, snapshot, &api};
  pods_source().capture(capture);
  EXPECT_TRUE(capture.sources.ok(Source::kPods));
  EXPECT_TRUE(capture.sources.failed(Source::kPower));
  const Document list =
      must(Document::parse(output_of({"tar", "-xzO"}, must(capture.tar.finish()))));
  ASSERT_EQ(list["items"].items().size(), 3U);
  EXPECT_EQ(list["items"].items()[2]["kind"].text(), "Pod");
}

TEST(Capture, NeverReplacesAFileOrLeavesAPartOfOne) {
  const NodeFiles node;
  const Scratch folder;
  const std::string file = folder.path("node.tar.gz");
  EXPECT_EQ(on_node({"capture", file, "--objects", node.path("none")}, node).status, 2);
  EXPECT_EQ(on_node({"capture", file}, folder).status, 2);
  const Finished full = run({"sh", "-c", R"(trap '' XFSZ; ulimit -f 1; exec "$@")", "sh",
                             cpuwarden_binary(), "capture", file, "--path.rootfs", node.root()});
  EXPECT_EQ(full.status, 1);
  EXPECT_TRUE(must(list_folder(folder.root())).empty());

  EXPECT_TRUE(mentions(on_node({"capture", file}, node).out, "wrote " + file));
  const std::string first = read_text(file);
  EXPECT_TRUE(mentions(on_node({"capture", file, "--anonymize"}, node).err, "exists"));
  EXPECT_FALSE(create_file(file, "one that came later"));
  EXPECT_EQ(read_text(file), first);
  EXPECT_EQ(must(list_folder(folder.root())).size(), 1U);
}

TEST(Capture, IsNotPouredOntoATerminal) {
  const NodeFiles node;
  const UniqueFd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  std::array<char, 64> name{};
  NEEDS(terminal && unlockpt(terminal.get()) == 0 &&
            ptsname_r(terminal.get(), name.data(), name.size()) == 0,
        "a pseudo-terminal");
  const Finished refused = run({"sh", "-c", R"(exec "$@" >"$0")", name.data(), cpuwarden_binary(),
                                "capture", "-", "--path.rootfs", node.root()});
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(mentions(refused.err, "is a terminal"));
}

}  // namespace
}  // namespace cpuwarden::test
