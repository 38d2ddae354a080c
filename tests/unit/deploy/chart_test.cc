#include "tests/support/chart.h"

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/command_line.h"
#include "agent/sources/cluster/cluster_types.h"
#include "tests/support/expect.h"
#include "tests/support/loopback.h"

namespace cpuwarden::test {
namespace {

using Paths = std::set<std::string>;

const std::string kCpufreq = "/sys/devices/system/cpu/cpufreq";
const std::string kEverything = R"(
agent:
  mode: correct
  correct: {powerWorkloads: true}
  epp: {exclusive: performance, shared: power, reserved: balance_power, annotationNamespaces: [a, b]}
  events: false
  extraArgs: [--grace, 1m]
networkPolicy: {enabled: true}
podMonitor: {enabled: true}
rules: {enabled: true}
ignore: [{kind: core_leaked, namespace: lab, reason: "it's #1: known", expires: 2099-01-01}]
)";

class Chart : public testing::Test {
 protected:
  void SetUp() override { NEEDS(is_installed("helm"), "helm, or micromamba to install it"); }

  static Paths host_paths(const Rendered& chart, bool only_writable) {
    Paths paths;
    for (const Json volume : chart.agent_pod()["volumes"].items()) {
      for (const Json mount : chart.agent()["volumeMounts"].items()) {
        if (volume["hostPath"] && mount["name"].text() == volume["name"].text() &&
            !(only_writable && mount["readOnly"].boolean() == true)) {
          paths.insert(volume["hostPath"]["path"].text());
        }
      }
    }
    return paths;
  }

  static Rendered for_distribution(std::string_view suffix) {
    return Rendered("", {"--values", fmt::format("{}/values{}.yaml", kChart, suffix)});
  }

  static Paths verbs(const Rendered& chart, const std::string& role = "cpuwarden") {
    Paths found;
    for (const Json rule : chart.object("ClusterRole", role)["rules"].items()) {
      if (!rule["resources"].dump().contains("reviews")) {  // those store nothing
        std::ranges::copy(texts(rule["verbs"]), std::inserter(found, found.end()));
      }
    }
    return found;
  }

  static Arguments capabilities(const Rendered& chart) {
    return texts(chart.agent()["securityContext"]["capabilities"]["add"]);
  }

  // As the binary reads the container's arguments, with the ConfigMap where it can find it.
  [[nodiscard]] Options options_of(const Rendered& chart, Json container) const {
    const std::string rules = files.write(
        "ignore.yaml", chart.object("ConfigMap", "cpuwarden-ignore")["data"]["ignore.yaml"].text());
    Arguments arguments = texts(container["args"]);
    std::ranges::replace(arguments, "--ignore-file=/etc/cpuwarden/ignore.yaml",
                         "--ignore-file=" + rules);
    if (std::ranges::count(arguments, "--web.auth=kubernetes") > 0) {  // a pod has an account
      arguments.push_back("--kubeconfig=" +
                          files.write("kubeconfig", kubeconfig_for(listen_on_loopback())));
    }
    auto options = parse_command_line(arguments);
    if (!options) {
      throw std::runtime_error(options.error().text);
    }
    return std::move(*options);
  }

  [[nodiscard]] Options cluster_options(const Rendered& chart) const {
    const Json pod = chart.object("Deployment", "cpuwarden-cluster")["spec"]["template"]["spec"];
    return options_of(chart, pod["containers"].items().at(0));
  }

  Scratch files;
};

TEST_F(Chart, PassesLintAndHasTheAgentsVersion) {
  const Finished lint = run({"helm", "lint", "--strict", kChart});
  EXPECT_EQ(lint.status, 0) << lint.out;
  EXPECT_EQ(Rendered().agent()["image"].text(), fmt::format("localhost/cpuwarden:{}", version()));
}

TEST_F(Chart, ThePlainManifestsAreCurrent) {
  output_of({CPUWARDEN_SOURCE "/scripts/manifests", files.root()});
  const Finished diff = run({"diff", "-ru", CPUWARDEN_SOURCE "/deploy/manifests", files.root()});
  EXPECT_EQ(diff.status, 0) << "run `make manifests`\n" << diff.out;
}

TEST_F(Chart, EachCorrectorBringsOnlyItsOwnRights) {
  for (const auto& [value, name, writable] :
       std::vector<std::tuple<std::string, std::string, Paths>>{
           {"cpusets", "cpusets", {"/sys/fs/cgroup"}},
           {"cpuQuota", "cpu-quota", {"/sys/fs/cgroup"}},
           {"addresses", "addresses", {"/var/lib/cni/networks"}},
           {"tuning", "tuning", {"/proc/irq", "/sys/devices"}}}) {
    const auto with = [&enabled = value](std::string_view more) {
      return Rendered(fmt::format("agent: {{mode: correct, correct: {{epp: false, {}: true{}}}}}",
                                  enabled, more));
    };
    Paths expected = writable;
    expected.insert("/var/lib/cpuwarden");
    const Rendered chart = with("");
    EXPECT_EQ(join(options_of(chart, chart.agent()).correctors, ","), name);
    EXPECT_EQ(host_paths(chart, true), expected);
    EXPECT_EQ(std::ranges::count(capabilities(chart), "NET_ADMIN"), name == "tuning" ? 1 : 0);
    EXPECT_EQ(host_paths(with(", dryRun: true"), true), Paths{"/var/lib/cpuwarden"});
    const Rendered by_hand = with(", onlyFix: true");
    EXPECT_EQ(host_paths(by_hand, true), expected);
    EXPECT_TRUE(options_of(by_hand, by_hand.agent()).correctors.empty());
  }
}

TEST_F(Chart, AfterRemovingItsStateTheAgentWritesNothingOnTheHost) {
  const Rendered chart("agent: {revert: true, removeState: true}");
  EXPECT_EQ(host_paths(chart, true), Paths{});
  EXPECT_TRUE(
      mentions(chart.agent_pod()["initContainers"].dump(), "--path.state=/state/cpuwarden"));
}

TEST_F(Chart, RevertCanReachCgroupsOnlyIfAskedToUndoRepairs) {
  const std::string plain = Rendered("agent: {revert: true}").agent_pod()["initContainers"].dump();
  EXPECT_FALSE(plain.contains("--repairs") || plain.contains("/sys/fs/cgroup")) << plain;
  const std::string asked =
      Rendered("agent: {revert: true, revertRepairs: true}").agent_pod()["initContainers"].dump();
  EXPECT_TRUE(asked.contains("--repairs") && asked.contains("/sys/fs/cgroup")) << asked;
}

TEST_F(Chart, ServesAnUmbrellaChartAndOpenShiftsPartitioning) {
  EXPECT_TRUE(Rendered("enabled: true").agent());
  EXPECT_TRUE(mentions(for_distribution("-openshift").object("DaemonSet").dump(),
                       "target.workload.openshift.io/management"));
}

TEST_F(Chart, ObservesByDefault) {
  const Rendered chart;
  const Options options = options_of(chart, chart.agent());
  EXPECT_TRUE(options.correctors.empty());
  EXPECT_EQ(capabilities(chart), (Arguments{"BPF", "PERFMON"}));
  EXPECT_EQ(host_paths(chart, true), Paths{"/var/lib/cpuwarden"});
  EXPECT_EQ(verbs(chart), (Paths{"create", "get", "list", "watch"}));
  EXPECT_EQ(verbs(chart, "cpuwarden-cluster"), (Paths{"list", "watch"}));
  EXPECT_FALSE(chart.agent_pod()["hostPID"] || chart.agent_pod()["hostNetwork"]);
  EXPECT_EQ(chart.object("DaemonSet")["spec"]["updateStrategy"]["rollingUpdate"]["maxSurge"].text(),
            "0");
}

TEST_F(Chart, EachModeGetsOnlyWhatItNeeds) {
  const Rendered files_only("agent: {mode: files, events: false}");
  EXPECT_EQ(options_of(files_only, files_only.agent()).bpf, BpfMode::kOff);
  EXPECT_EQ(capabilities(files_only), Arguments{});
  EXPECT_EQ(host_paths(files_only, true), Paths{"/var/lib/cpuwarden"});
  EXPECT_EQ(verbs(files_only), (Paths{"get", "list", "watch"}));

  const Rendered epp("agent: {mode: correct}");
  EXPECT_EQ(host_paths(epp, true), (Paths{kCpufreq, "/var/lib/cpuwarden"}));
  EXPECT_FALSE(verbs(epp).contains("patch"));

  const Rendered repairs("agent: {mode: correct, correct: {epp: false, powerWorkloads: true}}");
  EXPECT_EQ(host_paths(repairs, true), Paths{"/var/lib/cpuwarden"});
  EXPECT_TRUE(verbs(repairs).contains("patch"));

  const Rendered dry("agent: {mode: correct, correct: {powerWorkloads: true, dryRun: true}}");
  EXPECT_TRUE(options_of(dry, dry.agent()).dry_run);
  EXPECT_EQ(host_paths(dry, true), Paths{"/var/lib/cpuwarden"});
  EXPECT_FALSE(verbs(dry).contains("patch"));
}

TEST_F(Chart, ANeighbourGetsItsMountOnlyIfItIsOn) {
  const Paths usual = host_paths(Rendered(), false);
  for (const auto& [key, folder] :
       {std::pair{"draCpu", "/var/run/cdi"}, {"nri", "/var/lib/nri-resource-policy"}}) {
    const Rendered chart(fmt::format("neighbours: {{{}: true}}", key));
    Paths expected = usual;
    EXPECT_TRUE(expected.insert(folder).second);
    EXPECT_EQ(host_paths(chart, false), expected);
    EXPECT_EQ(host_paths(chart, true), Paths{"/var/lib/cpuwarden"});
  }
}

TEST_F(Chart, TheClusterAuditMayReadExactlyTheSourcesThatAreOn) {
  using enum Source;
  const std::map<std::string, std::set<Source>> disabled_by_values = {
      {"", {kKueue, kVolcano, kWhereabouts}},
      {"neighbours: null", {kKueue, kVolcano, kWhereabouts}},
      {"neighbours: {kueue: true, resourceClaims: false}",
       {kResourceClaims, kVolcano, kWhereabouts}},
      {"neighbours: {kueue: true, volcano: true, whereabouts: true}", {}}};
  for (const auto& [values, disabled] : disabled_by_values) {
    const Rendered chart(values);
    EXPECT_EQ(cluster_options(chart).disabled_sources, disabled) << values;
    const auto rules = chart.object("ClusterRole", "cpuwarden-cluster")["rules"].items();
    for (const ClusterType& known : cluster_types()) {
      const bool is_granted = std::ranges::any_of(rules, [&](Json rule) {
        return std::ranges::count(texts(rule["apiGroups"]), known.type.group) > 0 &&
               std::ranges::count(texts(rule["resources"]), known.type.resource) > 0;
      });
      EXPECT_NE(is_granted, disabled.contains(known.source)) << known.type.kind << ", " << values;
    }
  }
}

TEST_F(Chart, KoordinatorsSettingsAreUnknownUnlessGiven) {
  const KoordinatorSettings settings =
      cluster_options(
          Rendered("neighbours: {koordinator: {minQuotaScale: false, guaranteeUsage: true}}"))
          .settings.koordinator;
  EXPECT_TRUE(settings.min_quota_scale.is(false));
  EXPECT_TRUE(settings.guarantee_usage.is(true));
  EXPECT_FALSE(settings.runtime_quota.is_known());
}

TEST_F(Chart, ValuesBecomeFlagsThatTheAgentTakes) {
  const Rendered chart(kEverything);
  const Options agent = options_of(chart, chart.agent());
  EXPECT_TRUE(agent.corrects(kEppAction) && agent.corrects(kWorkloadAction) && !agent.post_events);
  EXPECT_EQ(agent.settings.epp.reserved, "balance_power");
  EXPECT_EQ(agent.settings.epp.annotation_namespaces, (Paths{"a", "b"}));
  EXPECT_EQ(agent.settings.grace, 1min);
  for (const WebOptions& web : {agent.web, cluster_options(chart).web}) {
    EXPECT_TRUE(web.auth == WebAuth::kKubernetes && web.is_self_signed);
  }

  const Json ingress = chart.object("NetworkPolicy")["spec"]["ingress"].items().at(0);
  EXPECT_EQ(ingress["ports"].items().at(0)["port"].text(),
            chart.agent()["ports"].items().at(0)["containerPort"].text());
}

TEST_F(Chart, NoDistributionMountsAFolderThatHoldsKeysLogsOrARuntimeSocket) {
  for (const char* name :
       {"", "-kubeadm", "-kubespray", "-openshift", "-eks", "-rke2", "-k3s", "-k0s", "-talos"}) {
    const Rendered chart = for_distribution(name);
    for (const std::string& mounted : host_paths(chart, false)) {
      for (const std::string_view secret :
           {"/proc/1/root", "/etc/kubernetes/pki", "/etc/cni/net.d/", "/var/log/pods/",
            "/etc/shadow", "/run/crio/crio.sock", "/run/containerd/",
            "/var/lib/rancher/k3s/agent/client-kubelet.key",
            "/var/lib/rancher/rke2/agent/client-kubelet.key", "/sys/firmware/",
            "/etc/rancher/k3s/k3s.yaml", "/etc/rancher/rke2/rke2.yaml", "/run/systemd/private",
            "/var/lib/k0s/pki/", "/run/k0s/containerd.sock"}) {
        EXPECT_FALSE(secret.starts_with(mounted + "/")) << name << " mounts " << mounted;
      }
    }
    EXPECT_TRUE(mentions(chart.agent().dump(), "/host/var/lib/kubelet/pods")) << name;
  }
}

TEST_F(Chart, EachDistributionMountsWhatItsKubeletStartsFrom) {
  const std::map<std::string, Paths> needed = {
      {"-kubeadm",
       {"/usr/lib/systemd/system/kubelet.service.d", "/etc/default/kubelet",
        "/etc/sysconfig/kubelet"}},
      {"-kubespray", {"/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml"}},
      {"-openshift",
       {"/etc/node-sizing.env", "/etc/kubernetes/kubelet.conf", "/etc/sysconfig/irqbalance"}},
      {"-k0s", {"/var/lib/k0s/kubelet", "/run/k0s/kubelet/config.yaml"}},
      {"-eks", {"/etc/eks/kubelet/environment", "/etc/kubernetes/kubelet/config.json.d"}},
      {"-rke2",
       {"/etc/rancher/rke2/config.yaml", "/etc/rancher/rke2/config.yaml.d",
        "/usr/local/lib/systemd/system/rke2-agent.env"}},
      {"-k3s", {"/etc/rancher/k3s/config.yaml", "/etc/default/k3s"}}};
  for (auto [name, paths] : needed) {
    const Paths mounted = host_paths(for_distribution(name), false);
    paths.insert({"/etc/systemd/system", "/usr/lib/systemd/system", "/run/systemd/system"});
    for (const std::string& path : paths) {
      EXPECT_TRUE(std::ranges::any_of(
          mounted, [&](const std::string& mount) { return (path + "/").starts_with(mount + "/"); }))
          << name << " lacks " << path;
    }
  }
}

TEST_F(Chart, ForTalosNeedsNoWritableEtcAndNoNuma) {
  const Rendered chart = for_distribution("-talos");
  for (const Json volume : chart.agent_pod()["volumes"].items()) {
    const std::string path = volume["hostPath"]["path"].text();
    EXPECT_TRUE(!volume["hostPath"]["type"].text().ends_with("OrCreate") ||
                path.starts_with("/var/"))
        << path;
    EXPECT_FALSE(path.starts_with("/sys/devices/system/node"));
  }
  EXPECT_TRUE(mentions(chart.agent()["env"].dump(), "--config=/etc/kubernetes/kubelet.yaml"));
  EXPECT_TRUE(
      mentions(Rendered("host: {kubelet: /data}").agent()["env"].dump(), "CPUWARDEN_KUBELET_DIR"));
}

TEST_F(Chart, RefusesValuesThatWouldDoHarmOrNothing) {
  for (const auto& [values, complaint] : std::initializer_list<std::pair<std::string, std::string>>{
           {"agent: {resources: {requests: {cpu: 1}, limits: {cpu: 1}}}", "less than 1"},
           {"agent: {resources: {requests: {cpu: 2000m}}}", "less than 1"},
           {"agent: {resources: {requests: null, limits: {cpu: 1}}}", "less than 1"},
           {"agent: {epp: {exclusive: performance}}", "agent.epp.shared"},
           {"agent: {epp: {shared: fast}}", "balance_power"},
           {"agent: {mode: correcting}", "files"},
           {"agent: {mode: correct, revert: true}", "agent.revert"},
           {"agent: {mode: correct, correct: {epp: false}}", "nothing to correct"},
           {"agent: {removeState: true}", "agent.revert"},
           {"agent: {revertRepairs: true}", "agent.revert too"},
           {"agnet: {}", "agnet"},
           {"host: {maskFolders: [pki]}", "secrets"},
           {"host: {extraFolders: [/]}", "extraFolders"},
           {"networkPolicy: {from: []}", "from"},
           {"rules: {enabled: true, disabled: [Typo]}", "CpuwardenCoreLeaked"},
       }) {
    const Finished helm = run(helm_template({"--values", "-"}), values);
    EXPECT_NE(helm.status, 0) << values;
    EXPECT_TRUE(mentions(helm.err, complaint));
  }
  EXPECT_TRUE(Rendered("agent: {resources: {requests: {cpu: 0.5}, limits: {cpu: 1}}}").agent());
}

TEST_F(Chart, MonitoringFollowsTheOperator) {
  EXPECT_TRUE(Rendered().all("PodMonitor").empty());
  const Rendered chart(R"(
cluster: {enabled: false}
podMonitor: {labels: {release: mine}}
rules: {alertLabels: {team: ran}, runbookBaseUrl: "https://git.example/x/", disabled: [CpuwardenIpLeaked]}
)",
                       {"--api-versions", "monitoring.coreos.com/v1/PodMonitor", "--api-versions",
                        "monitoring.coreos.com/v1/PrometheusRule"});
  ASSERT_EQ(chart.all("PodMonitor").size(), 1U);
  EXPECT_EQ(chart.object("PodMonitor")["metadata"]["labels"]["release"].text(), "mine");

  const std::string rules = chart.object("PrometheusRule")["spec"].dump();
  EXPECT_TRUE(mentions(rules, R"("runbook_url":"https://git.example/x/docs/runbooks.md#)"));
  EXPECT_TRUE(mentions(rules, R"("team":"ran")"));
  EXPECT_FALSE(rules.contains("CpuwardenIpLeaked") || rules.contains("cpuwarden-cluster"));
}

TEST_F(Chart, RulesAndDashboardsComeThroughWhole) {
  NEEDS(is_installed("promtool"), "promtool");
  const Rendered chart(kEverything);
  const auto count = [](const Arguments& rule_files) {
    int rules = 0;
    for (const std::string& file : rule_files) {
      rules += static_cast<int>(
          number_after(output_of({"promtool", "check", "rules", file}), "SUCCESS:").value_or(0));
    }
    return rules;
  };
  const int shipped = count({kChart + "/rules/agent.yaml", kChart + "/rules/cluster.yaml"});
  EXPECT_GT(shipped, 0);
  EXPECT_EQ(count({files.write("rules.json", chart.object("PrometheusRule")["spec"].dump())}),
            shipped);
  for (const char* name : {"fleet", "node", "quota"}) {
    const Json map = chart.object("ConfigMap", fmt::format("cpuwarden-{}-board", name));
    EXPECT_EQ(map["metadata"]["labels"]["grafana_dashboard"].text(), "1");
    EXPECT_EQ(map["data"][fmt::format("cpuwarden-{}.json", name)].text(),
              read_text(fmt::format("{}/dashboards/{}.json", kChart, name)));
  }
}

}  // namespace
}  // namespace cpuwarden::test
