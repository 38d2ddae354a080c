// Whatever a tenant writes on its own pod, the rest of the node is judged and corrected the same.
#include <random>

#include "agent/io/json_writer.h"
#include "tests/support/expect.h"
#include "tests/support/owned_node.h"
#include "tests/support/repairable_node.h"

namespace cpuwarden::test {
namespace {

struct TenantsWord {
  StringMap annotations;
  StringMap labels;
};

const Arguments kTenantsValues = {"",
                                  "x",
                                  "true",
                                  "disable",
                                  "enable",
                                  "housekeeping",
                                  "performance",
                                  "power",
                                  "1ns",
                                  R"({"cpuset":"2-3"})",
                                  R"({"cpuset":"4"})",
                                  R"({"cpuset":"0-7"})",
                                  R"({"cpuset":"0-1,5-7"})",
                                  R"({"policy":"auto"})",
                                  uid_of("dpdk"),
                                  uid_of("gone")};
const Arguments kTenantsLabels = {"LSE", "LSR", "LS", "BE", "SYSTEM", "koordlet"};

// Each key that the agent reads, alone and with each value. Then seeded mixes of them.
std::vector<TenantsWord> all_tenants_words() {
  Arguments keys = {std::string(kMirrorAnnotation), "volcano.sh/qos-level"};
  for (const std::string_view key : kUsedAnnotations) {
    keys.emplace_back(key);
  }
  std::vector<TenantsWord> all;
  for (const std::string& key : keys) {
    for (const std::string& value : kTenantsValues) {
      all.push_back({.annotations = {{key, value}}});
    }
  }
  std::mt19937 random(23);  // NOLINT(*-random-generator-seed, cert-*): a failure must repeat
  const auto one_of = [&](const Arguments& choices) {
    return choices.at(random() % choices.size());
  };
  for (int i = 0; i < 100; ++i) {
    TenantsWord& word = all.emplace_back();
    for (const std::string& key : keys) {
      word.annotations[key + one_of({"", "", "/app", "/management", "/container.app"})] =
          one_of(kTenantsValues);
    }
    for (const std::string_view key : kUsedLabels) {
      word.labels[std::string(key)] = one_of(kTenantsLabels);
    }
  }
  return all;
}

std::string as_metadata(const TenantsWord& word) {
  const auto object = [](const StringMap& strings) {
    JsonObject json;
    for (const auto& [key, value] : strings) {
      json.text(key, value);
    }
    return json.str();
  };
  return fmt::format(R"(,"annotations":{},"labels":{})", object(word.annotations),
                     object(word.labels));
}

struct Neighbourhood {
  std::string name;
  std::string tenants_resources;
  bool has_koordlet = false;
  bool has_nri = false;
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name
void PrintTo(const Neighbourhood& one, std::ostream* out) { *out << one.name; }

// `dpdk` has CPUs 2-3, CPU 4 has leaked, and each corrector has something to do. The tenant's
// container reaches the pinned CPUs.
class Tenant : public testing::TestWithParam<Neighbourhood>, protected RepairableNode {
 protected:
  Tenant() {
    assign("gone", {4});
    start("tenant", cpus("0-7"));
    write(file_of("web", "cpu.max"), "max 100000");
    write(kIrqMask, "2");
    set_epp({4}, "performance");
    if (GetParam().has_nri) {
      use_policy_none(*this);
      write(kNriCachePath,
            nri_cache("topology-aware", {{"dpdk", cpus("2-3"), cpus("2-3")},
                                         {"gone", {4}, {4}},
                                         {.name = "tenant", .cpuset = cpus("5-7")}}));
    }
  }

  // The sources' states, and the findings and writes that are not about the tenant's pod.
  [[nodiscard]] Arguments outcome_for_others(const TenantsWord& word) const {
    write("objects.json",
          std::string(kWorkerNode) + running_pod_json("dpdk") +
              running_pod_json("web", R"({"limits":{"cpu":"500m"}})") +
              running_pod_json("tenant", GetParam().tenants_resources, as_metadata(word)) +
              (GetParam().has_koordlet ? koordlet_json() : ""));
    ClockedAuditor agent(*this, with_specs() + kDeclared +
                                    Arguments{"--grace", "0", "--dry-run", "--correct",
                                              "epp,cpusets,cpu-quota,tuning"});
    Arguments lines;
    for (const Source source : kNodeSources) {
      lines.push_back(
          fmt::format("{} {}", name_of(source), name_of(agent.last().sources[source].state)));
    }
    bool is_trespass_reported = false;
    for (const Finding& finding : agent.last().findings) {
      if (finding.pod != "tenant") {
        lines.push_back(fmt::format("{} {} {}", finding.id(), name_of(finding.severity),
                                    finding.full_message()));
      }
      is_trespass_reported =
          is_trespass_reported || (finding.pod == "tenant" && finding.kind == Kind::kCpusetDrift &&
                                   finding.severity == Severity::kCritical);
    }
    lines.emplace_back(is_trespass_reported ? "the tenant reaches pinned CPUs"
                                            : "the tenant is excused");
    for (const Correction& correction : agent.corrections()) {
      if (!correction.describe().contains("default/tenant")) {
        lines.push_back(correction.describe());
      }
    }
    return lines;
  }
};

TEST_P(Tenant, ChangesNothingForOthersAndIsNotExcused) {
  const Arguments wanted = outcome_for_others({});
  for (const char* part :
       {"reaches pinned CPUs", "which is gone", "would set EPP", "would set the CPUs of IRQ 24"}) {
    ASSERT_TRUE(mentions(join(wanted, "\n"), part));
  }
  for (const TenantsWord& word : all_tenants_words()) {
    ASSERT_EQ(outcome_for_others(word), wanted) << as_metadata(word);
  }
}

const std::string kTwoCpus = R"({"requests":{"cpu":"2"}})";

INSTANTIATE_TEST_SUITE_P(Beside, Tenant,
                         testing::Values(Neighbourhood{"TheKubelet", kTwoCpus},
                                         Neighbourhood{"TheKubeletAsBestEffort", "{}"},
                                         Neighbourhood{"Koordinator", kTwoCpus, true},
                                         Neighbourhood{"AnNriPolicy", kTwoCpus, false, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cpuwarden::test
