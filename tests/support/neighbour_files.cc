#include "tests/support/neighbour_files.h"

#include <zlib.h>

#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

void use_policy_none(const Scratch& node) {
  node.write("var/lib/kubelet/config.yaml",
             "kind: KubeletConfiguration\ncpuManagerPolicy: none\nreservedSystemCPUs: \"0\"\n");
  node.write("var/lib/kubelet/cpu_manager_state",
             R"({"policyName":"none","defaultCpuSet":"","checksum":1353318690})");
}

std::string cdi_path(const std::string& pod) {
  return fmt::format("run/cdi/dra.k8s.io-cpu_claim-{}.json", uid_of(pod + "-cpus"));
}

std::string cdi_spec(const std::string& pod, const CpuSet& cpus) {
  return fmt::format(
      R"({{"cdiVersion":"0.8.0","kind":"dra.k8s.io/cpu","devices":[{{"name":"claim-{0}",)"
      R"("containerEdits":{{"env":["DRA_CPUSET_{0}={1}"]}}}}]}})",
      uid_of(pod + "-cpus"), cpus.str());
}

std::string dra_checkpoint(const CpusByPod& claims, std::string_view version) {
  std::vector<std::string> entries = {
      R"({"ClaimUID":"g","ClaimName":"hunter2","PodUIDs":{"p":{}},"DriverState":{"gpu.example.com":{}}})"};
  for (const auto& [pod, cpus] : claims) {
    entries.push_back(fmt::format(
        R"({{"ClaimUID":"{}","ClaimName":"{}-cpus","Namespace":"default","PodUIDs":{{"{}":{{}}}},)"
        R"("DriverState":{{"dra.cpu":{{"Devices":[{{"DeviceName":"cpudevnuma000"}}]}}}}}})",
        uid_of(pod + "-cpus"), pod, uid_of(pod)));
  }
  const std::string data = fmt::format(
      R"({{"kind":"DRACheckpoint","apiVersion":"checkpoint.dra.kubelet.k8s.io/{}","ClaimInfoStateList":[{}]}})",
      version, join(entries, ","));
  return fmt::format(R"({{"Data":{},"Checksum":{}}})", json_string(data),
                     crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()));
}

std::string nri_cache(std::string_view policy, const std::vector<NriPod>& pods) {
  JsonObject sandboxes;
  JsonObject containers;
  JsonObject grants;
  for (const NriPod& pod : pods) {
    const std::string sandbox = id_of(pod.name, "sandbox");
    sandboxes.raw(
        sandbox,
        fmt::format(R"({{"Pod":{{"uid":"{}","annotations":{{"{}":"true"}}}},"QOSClass":"{}"}})",
                    uid_of(pod.name), pod.annotation, pod.qos));
    containers.raw(
        id_of(pod.name),
        fmt::format(
            R"({{"Ctr":{{"pod_sandbox_id":"{}","name":"app","state":3,"env":["KEY=hunter2"],)"
            R"("linux":{{"resources":{{"cpu":{{"cpus":"{}"}}}}}}}}}})",
            sandbox, pod.cpuset.str()));
    grants.object(
        id_of(pod.name),
        JsonObject().text("Exclusive", pod.exclusive.str()).number("Part", pod.shared_millis));
  }
  return JsonObject()
      .text("Version", "1")
      .text("PolicyName", policy)
      .object("Pods", sandboxes)
      .object("Containers", containers)
      .object("PolicyJSON", JsonObject().text_if_set(
                                "allocations", policy == "topology-aware" ? grants.str() : ""))
      .str();
}

}  // namespace cpuwarden::test
