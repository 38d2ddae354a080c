// `fit` against the real kubelet's verdicts, on a seeded series of pods under each policy.
#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/memory_checkpoint.h"
#include "tests/e2e/kubelet.h"
#include "tests/e2e/plugin.h"
#include "tests/e2e/release.h"
#include "tests/e2e/seeded_pods.h"

namespace cpuwarden::test {
namespace {

class FitSeries : public Reconfigured {
 protected:
  // The outcomes that the series had.
  std::set<std::string> compare_with_the_kubelet(bool with_devices) {
    const Release agent("{cluster: {enabled: false}, agent: {mode: files}}");
    const PodNetwork network;
    SeededRandom random(parse_number<std::uint64_t>(environment("SEED")).value_or(kFitSeed));
    std::set<std::string> outcomes;
    int number = 0;
    for (const KubeletPolicies& policies : kFitPolicies) {
      configure(policies, agent);
      for (int i = 0; i < kPodsForEachPolicy; ++i) {
        const std::string name = fmt::format("fit-{}", ++number);
        const std::string pod =
            with_devices ? seeded_device_pod(name, random) : seeded_pod(name, random);
        await_current_view(agent);
        if (with_devices) {
          await_current_devices(agent);
        }
        const std::string prediction = predicted(pod);
        const std::string verdict = submit(name, pod);
        EXPECT_EQ(prediction, verdict) << policies.topology << ", " << policies.scope << ":\n"
                                       << pod;
        fmt::print("{} under {}: {}\n", name, policies.topology, verdict);
        outcomes.emplace(words(verdict).front());
        delete_oldest_beyond(kMostPodsAtATime);
      }
      delete_oldest_beyond(0);
    }
    return outcomes;
  }

  static void expect_outcomes(const std::set<std::string>& outcomes, const Arguments& wanted) {
    for (const std::string& outcome : wanted) {
      EXPECT_TRUE(outcomes.contains(outcome) || !environment("SEED").empty())
          << "the series has no " << outcome;
    }
  }

 private:
  void configure(const KubeletPolicies& policies, const Release& agent) const {
    write_config({{"topologyManagerPolicy", std::string(policies.topology)},
                  {"topologyManagerScope", std::string(policies.scope)},
                  {"cpuManagerPolicyOptions",
                   fmt::format("{{full-pcpus-only: '{}'}}", policies.whole_cores_only)}});
    ASSERT_TRUE(kubelet_starts());
    await(agent, "the new settings", [&](const Document& state) {
      return state["topology_manager"]["policy"].text() == policies.topology &&
             (policies.topology == "none" ||
              state["topology_manager"]["scope"].text() == policies.scope) &&
             state["cpu_manager"]["options"].items().empty() != policies.whole_cores_only;
    });
  }

  // "admitted a=2-3/0 b=/1" with each container's CPUs and memory nodes, or the reason.
  static std::string predicted(const std::string& pod) {
    const Document answer = plugin_json({"fit", "-f", "-"}, pod);
    if (answer["nodes"].items().empty()) {
      return answer.root().dump();
    }
    const Json node = answer["nodes"].items().front();
    std::string text = (node["reason"] ? node["reason"] : node["verdict"]).text();
    for (const Json container : node["containers"].items()) {
      text += fmt::format(" {}={}/{}", container["container"].text(), container["cpus"].text(),
                          container["memory_nodes"].text());
    }
    return text;
  }

  // The same, by the kubelet. A rejected pod is deleted.
  std::string submit(const std::string& name, const std::string& text) {
    apply_yaml(text);
    Document pod;
    if (!eventually(
            [&] {
              pod = must(Document::parse(kubectl({"get", "pod", name, "-o", "json"})));
              return pod["status"]["reason"] || pod["status"]["containerStatuses"];
            },
            kMaxWait)) {
      throw std::runtime_error("the kubelet gave no verdict on " + name);
    }
    if (const Json reason = pod["status"]["reason"]) {
      kubectl({"delete", "pod", name, "--timeout=4m"});
      return reason.text();
    }
    const std::string uid = pod["metadata"]["uid"].text();
    admitted_.emplace_back(name, uid);
    const PodCpus held = value_in(cpu_ledger().pods, uid);
    const MemoryLedger memory = memory_ledger();
    std::string verdict = "admitted";
    for (const char* list : {"initContainers", "containers"}) {
      for (const Json container : pod["spec"][list].items()) {
        const std::string its_name = container["name"].text();
        verdict += fmt::format(" {}={}/{}", its_name, value_in(held.containers, its_name).str(),
                               memory.nodes_of(uid, its_name).str());
      }
    }
    return verdict;
  }

  void delete_oldest_beyond(std::size_t count) {
    for (; admitted_.size() > count; admitted_.erase(admitted_.begin())) {
      kubectl({"delete", "pod", admitted_.front().first, "--timeout=4m"});
    }
  }

  // Until the agent counts just the admitted pods, by what the checkpoints give them.
  void await_current_view(const Release& agent) const {
    const CpuLedger cpu = cpu_ledger();
    const MemoryLedger memory = memory_ledger();
    CpuSet free = cpus("1-7");
    std::int64_t assignments = 0;
    for (const auto& [name, uid] : admitted_) {
      free -= value_in(cpu.pods, uid).all();
      for (const MemoryBlock& block : value_in(memory.pods, uid).charged()) {
        assignments += block.nodes.size();
      }
    }
    await(agent, fmt::format("free CPUs {} and {} assignments", free.str(), assignments),
          [&](const Document& state) {
            std::int64_t seen = 0;
            for (const Json node : state["memory_manager"]["nodes"].items()) {
              seen += node["assignments"].integer().value_or(0);
            }
            return state["cpu_manager"]["free"].text() == free.str() && seen == assignments &&
                   state["requested"]["pods"].text() == std::to_string(admitted_.size() + 1);
          });
  }

  // Until the agent knows where each device is, and has as many taken as the admitted pods hold.
  void await_current_devices(const Release& agent) const {
    DevicePlugins::await_registration();
    const Document checkpoint = must(
        Document::parse(guest("cat /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint")));
    std::set<std::string> held;
    for (const Json entry : checkpoint["Data"]["PodDeviceEntries"].items()) {
      for (const auto& [node, ids] : entry["DeviceIDs"].members()) {
        for (const Json id : ids.items()) {
          if (std::ranges::any_of(admitted_, [&](const auto& pod) {
                return pod.second == entry["PodUID"].text();
              })) {
            held.insert(entry["ResourceName"].text() + id.text());
          }
        }
      }
    }
    await(agent, fmt::format("{} devices taken", held.size()), [&](const Document& state) {
      std::int64_t total = 0;
      std::int64_t free = 0;
      for (const auto& [resource, pool] : state["devices"].members()) {
        for (const Json group : pool["groups"].items()) {
          total += group["total"].integer().value_or(0);
          free += group["free"].integer().value_or(0);
        }
      }
      return total == 6 && std::cmp_equal(total - free, held.size());
    });
  }

  static CpuLedger cpu_ledger() {
    return must(parse_cpu_checkpoint(guest("cat /var/lib/kubelet/cpu_manager_state")));
  }

  static MemoryLedger memory_ledger() {
    return must(parse_memory_checkpoint(guest("cat /var/lib/kubelet/memory_manager_state")));
  }

  static void await(const Release& agent, const std::string& what,
                    const std::function<bool(const Document&)>& holds) {
    std::string body;
    const auto has_come = [&] {
      body = agent.get("/api/v1/admission").body;
      const auto state = Document::parse(body);
      return state && (*state)["unknown"].items().empty() && holds(*state);
    };
    if (!eventually(has_come, kMaxWait)) {
      throw std::runtime_error(fmt::format("the agent does not show {}: {}", what, body));
    }
  }

  std::vector<std::pair<std::string, std::string>> admitted_;  // names and UIDs, the oldest first
};

TEST_F(FitSeries, AgreesWithTheKubeletUnderEachPolicy) {
  expect_outcomes(
      compare_with_the_kubelet(false),
      {"admitted", "TopologyAffinityError", "SMTAlignmentError", "UnexpectedAdmissionError"});
}

TEST_F(FitSeries, AgreesWithTheKubeletOnPodsWithDevices) {
  const DevicePlugins plugins;
  expect_outcomes(compare_with_the_kubelet(true),
                  {"admitted", "TopologyAffinityError", "UnexpectedAdmissionError"});
}

}  // namespace
}  // namespace cpuwarden::test
