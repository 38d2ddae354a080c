#include <sys/resource.h>

#include <future>
#include <list>

#include "agent/correct/workload_repair.h"
#include "agent/sources/objects/api_thread.h"
#include "tests/e2e/cluster.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

// The client against the real API server, from beside it.
class ApiServer : public InLab {
 protected:
  std::string kubeconfig(const std::string& cluster, const std::string& user) const {
    return node.write("kubeconfig", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "https://127.0.0.1:6443", {}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                                                cluster, user));
  }

  Finished check(const std::string& cluster, const std::string& user,
                 const Arguments& more = {}) const {
    return run(Arguments{cpuwarden_binary(), "check", "--require", "pods", "--kubeconfig",
                         kubeconfig(cluster, user)} +
               node.flags() + more);
  }

  static std::string base64(const std::string& path) { return output_of({"base64", "-w0", path}); }
  static std::string authority() { return "certificate-authority: " + lab_file("server.crt"); }
  static std::string token() {
    return kubectl({"create", "token", "cpuwarden", "-n", "cpuwarden"});
  }
  static Connection admin() { return must(read_kubeconfig(lab_file("admin.kubeconfig"))); }

  void make_certificate(const Arguments& signing) const {
    output_of(Arguments{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                        "/CN=tester/O=system:masters", "-keyout", node.path("own.key"), "-out",
                        node.path("own.crt")} +
              signing);
  }

  static Attempt repair(const ObjectRef& workload, const std::string& boot_id,
                        const ClaimsReader& read_claims) {
    ApiThread thread(admin(), "worker", FirstList::kCached);
    std::promise<Attempt> result;
    thread.submit(
        [&](Api& api) {
          result.set_value(repair_workload(
              {.workload = workload, .cpus = cpus("2-3"), .node = "worker", .boot_id = boot_id},
              api, read_claims));
        },
        true);
    return result.get_future().get();
  }

  static std::string boot_id() { return guest("cat /proc/sys/kernel/random/boot_id"); }

  NodeFiles node;
};

TEST_F(ApiServer, TakesATokenOrACertificateAsFilesOrData) {
  make_certificate({"-CA", lab_file("server.crt"), "-CAkey", lab_file("server.key")});
  const std::string by_token = "token: " + token();
  const std::vector<std::pair<std::string, std::string>> configs = {
      {authority(), by_token},
      {"certificate-authority-data: " + base64(lab_file("server.crt")), by_token},
      {authority() + ", tls-server-name: api.lab", by_token},
      {authority(), "client-certificate: own.crt, client-key: own.key"},
      {authority(), "client-certificate-data: " + base64(node.path("own.crt")) +
                        ", client-key-data: " + base64(node.path("own.key"))}};
  for (const auto& [cluster, user] : configs) {
    const Finished finished = check(cluster, user);
    EXPECT_EQ(finished.status, 0) << cluster.substr(0, 40) << user.substr(0, 30) << finished.err;
  }
}

TEST_F(ApiServer, VerifiesTheServerUnlessTheKubeconfigSaysNotTo) {
  make_certificate({});
  const std::string user = "token: " + token();
  for (const std::string& cluster : {std::string(), std::string("certificate-authority: own.crt"),
                                     authority() + ", tls-server-name: other.lab"}) {
    const Finished finished = check(cluster, user);
    EXPECT_EQ(finished.status, 2) << cluster;
    EXPECT_TRUE(mentions(finished.err, "certificate"));
  }
  EXPECT_EQ(check("insecure-skip-tls-verify: true", user).status, 0);
}

TEST_F(ApiServer, NamesMissingRightsAndAWrongNode) {
  EXPECT_TRUE(mentions(check(authority(), "token: " + kubectl({"create", "token", "default"})).err,
                       "ClusterRole"));
  EXPECT_TRUE(mentions(check(authority(), "token: " + token(), {"--node-name", "typo"}).err,
                       "no Node named 'typo'"));
}

TEST_F(ApiServer, FourHundredAgentsStartFromTheCache) {
  constexpr int kAgents = 400;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const auto sum_of = [](const std::string& scrape, std::string_view metric,
                         std::string_view label) {
    double sum = 0;
    for (const std::string_view line : split(scrape, '\n')) {
      if (line.starts_with(metric) && line.contains(label) &&
          (line.contains(R"(resource="pods")") || line.contains(R"(resource="nodes")"))) {
        sum += std::stod(std::string(line.substr(line.rfind(' '))));
      }
    }
    return sum;
  };
  std::map<FirstList, double> consistent_reads;
  for (const FirstList first_list : {FirstList::kCached, FirstList::kPaged}) {
    const std::string before = kubectl({"get", "--raw", "/metrics"});
    const Instant start = std::chrono::steady_clock::now();
    std::list<ApiThread> agents;
    for (int i = 0; i < kAgents; ++i) {
      agents.emplace_back(admin(), fmt::format("node-{}", i), first_list);
    }
    std::ranges::for_each(agents, [](ApiThread& agent) { agent.await_first_view(2min); });
    const Duration took = std::chrono::steady_clock::now() - start;
    const std::string after = kubectl({"get", "--raw", "/metrics"});
    const auto rise = [&](std::string_view metric, std::string_view label) {
      return sum_of(after, metric, label) - sum_of(before, metric, label);
    };
    const double lists = rise("apiserver_request_total", R"(verb="LIST")");
    // Before Kubernetes 1.31, a consistent list is read from etcd.
    consistent_reads[first_list] = rise("apiserver_watch_cache_consistent_read_total", "") + lists -
                                   rise("apiserver_cache_list_total", "");
    fmt::print("{}: {} lists of nodes and pods, {} of them consistent, in {}\n",
               first_list == FirstList::kCached ? "cached" : "consistent", lists,
               consistent_reads[first_list], format_duration(took));
    EXPECT_GE(lists, 2 * kAgents);
  }
  EXPECT_LT(consistent_reads[FirstList::kCached], kAgents / 10);  // the kubelet lists too
  EXPECT_GE(consistent_reads[FirstList::kPaged], kAgents);
}

TEST_F(ApiServer, PicksUpARotatedToken) {
  node.write("token", "expired");
  ApiThread thread(must(read_kubeconfig(kubeconfig(authority(), "tokenFile: token"))), "worker",
                   FirstList::kCached);
  thread.await_first_view(1min);
  EXPECT_TRUE(mentions(thread.take_update().value().view.pods.detail, "401"));
  node.write("token", token());
  EXPECT_TRUE(eventually([&] {
    return thread.take_update().value_or(ObjectUpdate{}).view.pods.state == SourceState::kOk;
  }));
}

TEST_F(ApiServer, ListsInPagesAndWatchesOnlyItsOwnNode) {
  constexpr std::size_t kPods = 510;
  kubectl({"create", "namespace", "paged"});
  ASSERT_TRUE(eventually(
      [] { return !kubectl({"get", "serviceaccounts", "-n", "paged", "-o", "name"}).empty(); }));
  std::string objects =
      "{apiVersion: v1, kind: Node, metadata: {name: paged}, spec: {unschedulable: true}}";
  for (std::size_t i = 0; i < kPods; ++i) {
    objects += fmt::format(
        "\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p{}, namespace: paged}}, "
        "spec: {{nodeName: paged, containers: [{{name: c, image: none}}]}}}}",
        i);
  }
  kubectl({"create", "-f", "-"}, "---\n" + objects);

  ApiThread there(admin(), "paged", FirstList::kCached);
  ApiThread here(admin(), "worker", FirstList::kCached);
  there.await_first_view(1min);
  here.await_first_view(1min);
  EXPECT_EQ(there.take_update().value().pods.size(), kPods);
  const ObjectUpdate own = here.take_update().value();
  EXPECT_EQ(own.view.pods.state, SourceState::kOk);
  EXPECT_EQ(own.pods.size(), 0U);
  kubectl({"delete", "pod", "-n", "paged", "p0", "--force"});
  EXPECT_TRUE(eventually([&] {
    const auto changed = there.take_update().value_or(ObjectUpdate{}).pods;
    return changed.size() == 1 && !changed.begin()->second;
  }));
  kubectl({"delete", "node", "paged"});
}

TEST_F(ApiServer, ARepairLosesNoConcurrentEdit) {
  install_power_crds();
  apply_yaml(
      "{apiVersion: power.intel.com/v1, kind: PowerWorkload, metadata: {name: w}, "
      "spec: {powerProfile: fast, workloadNodes: {name: worker, cpuIds: [5, 2, 3]}}}");
  const ObjectRef workload{
      {"power.intel.com", "v1", "PowerWorkload", "powerworkloads"}, "default", "w"};
  const Arguments name = {"powerworkloads.power.intel.com", "w"};
  const auto listed = [&] {
    return kubectl(Arguments{"get"} + name + Arguments{"-o", "jsonpath={..cpuIds}"});
  };

  EXPECT_TRUE(
      mentions(repair(workload, "another-boot", [] { return CpuClaims{}; }).cause, "bootID"));
  EXPECT_EQ(listed(), "[5,2,3]");

  // The checkpoint is read between the GET and the PATCH, which is just where the manager edits.
  int reads = 0;
  const Attempt done = repair(workload, boot_id(), [&] {
    if (++reads == 1) {
      kubectl(Arguments{"patch"} + name +
              Arguments{"--type=json", "-p",
                        R"([{"op":"add","path":"/spec/workloadNodes/cpuIds/-","value":7}])"});
    }
    return CpuClaims{};
  });
  EXPECT_EQ(done.outcome, Outcome::kApplied) << done.cause;
  EXPECT_EQ(reads, 2);
  EXPECT_EQ(listed(), "[5,7]");
  kubectl(Arguments{"delete"} + name);
}

TEST_F(ApiServer, ARepairReachesAListInTheStatusSubresource) {
  install_power_crds();
  apply_yaml(
      "{apiVersion: power.openshift.io/v1, kind: PowerWorkload, metadata: {name: w}, spec: "
      "{powerProfile: fast}}");
  const Arguments name = {"powerworkloads.power.openshift.io", "w"};
  kubectl(Arguments{"patch"} + name +
          Arguments{"--subresource=status", "--type=merge", "-p",
                    R"({"status":{"workloadNodes":{"name":"worker","cpuIds":[2,3]}}})"});
  const ObjectRef workload{
      {"power.openshift.io", "v1", "PowerWorkload", "powerworkloads"}, "default", "w"};
  EXPECT_EQ(repair(workload, boot_id(), [] { return CpuClaims{}; }).cpus, cpus("2-3"));
  EXPECT_EQ(kubectl(Arguments{"get"} + name + Arguments{"-o", "jsonpath={..cpuIds}"}), "[]");
  kubectl(Arguments{"delete"} + name);
}

}  // namespace
}  // namespace cpuwarden::test
