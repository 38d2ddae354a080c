// deploy/prometheus.yaml on a real Prometheus, which finds the chart's pods through a stand-in API
// server and scrapes the real binary.
#include <regex>
#include <set>

#include "agent/base/text.h"
#include "agent/kube/url.h"
#include "tests/support/chart.h"
#include "tests/support/expect.h"
#include "tests/support/fleet_api.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

// Debian builds Prometheus without Kubernetes discovery.
std::string prometheus_with_discovery() {
  const Scratch files;
  const std::string config =
      files.write("c", "scrape_configs: [{job_name: a, kubernetes_sd_configs: [{role: pod}]}]");
  if (is_installed("prometheus-upstream")) {
    return "prometheus-upstream";
  }
  const bool has_it = is_installed("prometheus") && is_installed("promtool") &&
                      run({"promtool", "check", "config", config}).status == 0;
  return has_it ? "prometheus" : "";
}

// With the labels and the port's name that the chart gives it.
std::string pod_like(Json workload, const std::string& name, int port,
                     const std::string& phase = "Running") {
  const Json pod = workload["spec"]["template"];
  return fmt::format(
      R"({{"metadata": {{"namespace": "cpuwarden", "name": "{0}", "labels": {1}}},
           "spec": {{"nodeName": "{0}", "containers": [{{"name": "cpuwarden",
                     "ports": [{{"name": "{2}", "containerPort": {3}}}]}}]}},
           "status": {{"phase": "{4}", "podIP": "127.0.0.1"}}}})",
      name, pod["metadata"]["labels"].dump(),
      pod["spec"]["containers"].items().at(0)["ports"].items().at(0)["name"].text(), port, phase);
}

// The shipped file, pointed at that server and hurried.
std::string scrape_config_for(const FleetApi& api, const std::string& token_file) {
  std::string text = read_text(CPUWARDEN_SOURCE "/deploy/prometheus.yaml");
  text = std::regex_replace(text, std::regex("role: pod"),
                            fmt::format("$&\n        api_server: http://127.0.0.1:{}", api.port()));
  text = std::regex_replace(text, std::regex("/var/run/secrets/.*/token"), token_file);
  return std::regex_replace(text, std::regex("30s"), "1s");
}

TEST(ScrapeConfig, FindsTheChartsPodsAndLabelsThemAsTheRulesExpect) {
  NEEDS(is_installed("helm"), "helm");
  const std::string program = prometheus_with_discovery();
  NEEDS(!program.empty(), "a Prometheus with Kubernetes discovery, as prometheus-upstream");
  NodeFiles node;
  node.pin("dpdk", {2});
  const Agent agent(node.flags() + Arguments{"--web.self-signed"});
  const Agent auditor(
      {"--objects", node.write("o.yaml", "{apiVersion: v1, kind: Node, metadata: {name: a}}"),
       "--web.self-signed"},
      {}, "cluster");
  const Rendered chart;
  const Arguments pods = {
      pod_like(chart.object("DaemonSet"), "worker", agent.port()),
      pod_like(chart.object("DaemonSet"), "evicted", agent.port(), "Failed"),
      pod_like(chart.object("Deployment", "cpuwarden-cluster"), "other", auditor.port())};
  FleetApi api;
  api.gate = [&](const std::string& request) {
    return request.contains("watch=true") || !request.contains("/namespaces/cpuwarden/pods")
               ? api_failure(500, "only that list is served")
               : Reply{200,
                       fmt::format(R"({{"apiVersion": "v1", "kind": "PodList", "items": [{}]}})",
                                   join(pods, ","))};
  };
  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  const Process prometheus(
      {program, "--config.file",
       node.write("p.yaml", scrape_config_for(api, node.write("token", "scraper-secret"))),
       "--storage.tsdb.path", node.path("data"), "--web.listen-address", address});
  const auto series_of = [&](const std::string& query) {
    const Document answer =
        Document::parse(http_get(address + "/api/v1/query?query=" + url_encode(query)).body)
            .value_or(Document{});
    std::set<std::string> labels;
    for (const Json series : answer["data"]["result"].items()) {
      labels.insert(series["metric"].dump());
    }
    return labels;
  };
  ASSERT_TRUE(eventually([&] { return series_of("up == 1").size() >= 2; })) << prometheus.err();
  EXPECT_EQ(series_of("1 * up"),
            (std::set<std::string>{R"({"instance":"worker","job":"cpuwarden","node":"worker"})",
                                   fmt::format(R"({{"instance":"{}","job":"cpuwarden-cluster"}})",
                                               auditor.address())}));
  EXPECT_EQ(series_of("1 * cpuwarden_cpu_owner_info"),
            std::set<std::string>{R"({"container":"app","cpu":"2","instance":"worker",)"
                                  R"("job":"cpuwarden","namespace":"default","node":"worker",)"
                                  R"("pod":"dpdk"})"});
}

}  // namespace
}  // namespace cpuwarden::test
