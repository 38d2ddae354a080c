// Every query of the shipped dashboards, on a real Prometheus that scrapes the real binary.
#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/monitoring.h"
#include "tests/support/wait_mix.h"

namespace cpuwarden::test {
namespace {

const std::string kFolder = CPUWARDEN_SOURCE "/deploy/helm/cpuwarden/dashboards/";

// founding_case() has only memory. This sorts first, so the variables choose it.
constexpr std::string_view kCpuQuota = R"(---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: batch
  namespace: default
  annotations: {quota.scheduling.koordinator.sh/runtime: '{"cpu": "2", "memory": "1Mi"}'}
spec: {min: {cpu: 1, memory: 1Mi}, max: {cpu: 4, memory: 1Mi}}
status: {used: {cpu: 2}}
---
{apiVersion: v1, kind: Node, metadata: {name: worker}, status: {allocatable: {cpu: 8, memory: 1Gi}}}
)";

std::vector<Document> dashboards() {
  std::vector<Document> all;
  for (const FolderEntry& entry : must(list_folder(kFolder))) {
    all.push_back(must(Document::parse(read_text(kFolder + entry.name))));
  }
  return all;
}

std::vector<Json> panels_of(const Document& dashboard) {
  std::vector<Json> panels;
  for (const Json panel : dashboard["panels"].items()) {
    const bool is_row = panel["type"].text() == "row";
    std::ranges::copy(is_row ? panel["panels"].items() : std::vector{panel},
                      std::back_inserter(panels));
  }
  return panels;
}

// The labels that a legend or a map takes from its query.
std::vector<std::string> labels_shown(Json panel, Json target) {
  std::vector<std::string> labels;
  const std::string legend = target["legendFormat"].text();
  for (const std::string_view part : split(legend, '{')) {
    if (part.contains("}}")) {
      labels.emplace_back(part.substr(0, part.find('}')));
    }
  }
  for (const Json step : panel["transformations"].items()) {
    if (step["id"].text() == "groupingToMatrix") {
      labels.push_back(step["options"]["columnField"].text());
      labels.push_back(step["options"]["valueField"].text());
    }
  }
  return labels;
}

// Asks what Grafana would on opening a dashboard, with each variable at its first value.
class Viewer {
 public:
  Viewer(const Monitoring& monitoring, const Document& dashboard) : monitoring_(monitoring) {
    for (const Json variable : dashboard["templating"]["list"].items()) {
      if (variable["type"].text() == "query") {
        choose(variable);
      }
    }
    for (const Json panel : panels_of(dashboard)) {
      for (const Json target : panel["targets"].items()) {
        show(panel, target);
      }
    }
  }

  std::vector<std::string> problems;

 private:
  [[nodiscard]] std::string filled(std::string text) const {
    for (const auto& [name, value] : variables_) {
      for (auto at = text.find(name); at != std::string::npos; at = text.find(name)) {
        text.replace(at, name.size(), value);
      }
    }
    return text;
  }

  // Its query is label_values(SELECTOR, LABEL).
  void choose(Json variable) {
    const std::string query = filled(variable["query"].text());
    std::string_view inside = query;
    if (!strip_prefix(inside, "label_values(") || !strip_suffix(inside, ")")) {
      throw std::runtime_error("this test can't run " + query);
    }
    const std::size_t comma = inside.rfind(',');
    const Document answer =
        monitoring_.api(fmt::format("label/{}/values", trim(inside.substr(comma + 1))),
                        {{"match[]", std::string(inside.substr(0, comma))}});
    if (const auto values = answer["data"].items(); values.empty()) {
      problems.push_back(query + ": " + answer.root().dump());
    } else {
      variables_["$" + variable["name"].text()] = values.front().text();
    }
  }

  void show(Json panel, Json target) {
    const std::string query = filled(target["expr"].text());
    const double now = to_seconds(std::chrono::system_clock::now().time_since_epoch());
    const Document answer =
        target["instant"].boolean().value_or(false)
            ? monitoring_.api("query", {{"query", query}})
            : monitoring_.api("query_range", {{"query", query},
                                              {"start", std::to_string(now - 60)},
                                              {"end", std::to_string(now)},
                                              {"step", "1"}});
    const std::vector<Json> series = answer["data"]["result"].items();
    const std::string where = panel["title"].text() + ": " + query;
    if (series.empty()) {
      problems.push_back(where + ": " + answer.root().dump());
    }
    for (const std::string& label : labels_shown(panel, target)) {
      // Only Kueue's quotas have a flavor, so it is enough that the query would keep one.
      const bool is_optional = label == "flavor" && query.contains(", flavor,");
      if (!is_optional && !std::ranges::all_of(
                              series, [&](Json one) { return one["metric"][label].is_string(); })) {
        problems.push_back(where + ": no label " + label);
      }
    }
  }

  const Monitoring& monitoring_;
  LabelMap variables_ = {{"$__rate_interval", "4s"},
                         {"$__range", "1m"},
                         {"$__interval", "1s"},
                         {"${__interval_ms}", "1000"}};
};

TEST(Dashboards, EveryPanelIsDescribedAndFollowsTheDataSourceVariable) {
  for (const Document& dashboard : dashboards()) {
    EXPECT_EQ(dashboard["templating"]["list"].items().at(0)["name"].text(), "datasource");
    std::set<std::string> ids;
    for (const Json panel : panels_of(dashboard)) {
      SCOPED_TRACE(dashboard["title"].text() + ": " + panel["title"].text());
      EXPECT_TRUE(ids.insert(panel["id"].text()).second);
      EXPECT_TRUE(panel["description"]);
      EXPECT_TRUE(panel["fieldConfig"]["defaults"]["unit"]);
      EXPECT_EQ(panel["datasource"]["uid"].text(), "${datasource}");
      EXPECT_FALSE(panel["targets"].items().empty());
    }
    EXPECT_FALSE(ids.empty());
  }
}

TEST(Dashboards, EveryQueryHasAnAnswer) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  NEEDS(monitoring_obstacle().empty(), monitoring_obstacle());
  LiveNode node;
  for (const char* file : {"proc/interrupts", "proc/stat"}) {
    node.write(file, read_text(fmt::format("/{}", file)));
  }
  for (const char* file : {"nr_hugepages", "free_hugepages"}) {
    node.write(fmt::format("sys/devices/system/node/node0/hugepages/hugepages-2048kB/{}", file),
               "8");
  }
  node.assign("dpdk", {kPinnedCpu});
  const Worker poller(node.add_container("dpdk"), kPinnedCpu, "poller", spin);
  const std::string web = node.add_container("web");
  const CpuQuota quota(node, web, 30);
  const Worker hog(web, kPinnedCpu, "hog", [&] {
    quota.enter(web);
    spin();
  });
  const Agent agent(node.flags() + kCorrecting + Arguments{"--grace", "0"});
  const Agent cluster({"--objects", node.write("cluster.yaml", founding_case().append(kCpuQuota))},
                      {}, "cluster");
  const Monitoring monitoring({{agent.address(), "worker"}, {cluster.address()}});

  for (const Document& dashboard : dashboards()) {
    std::vector<std::string> problems;
    EXPECT_TRUE(eventually([&] {
      problems = Viewer(monitoring, dashboard).problems;
      return problems.empty();
    })) << dashboard["title"].text()
        << "\n"
        << join(problems, "\n");
  }

  const std::string recipes = read_text(CPUWARDEN_SOURCE "/docs/jitter.md");
  int queries = 0;
  for (std::string_view block : split(recipes, '`')) {
    if (strip_prefix(block, "promql\n")) {
      ++queries;
      const LabelMap query = {{"query", std::string(block)}};
      EXPECT_TRUE(eventually([&] {
        return !monitoring.api("query", query)["data"]["result"].items().empty();
      })) << block
          << monitoring.api("query", query).root().dump();
    }
  }
  EXPECT_GT(queries, 0);
}

}  // namespace
}  // namespace cpuwarden::test
