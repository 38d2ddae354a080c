#include "tests/e2e/seeded_pods.h"

namespace cpuwarden::test {
namespace {

template <std::size_t kCount>
const char* drawn_from(const std::array<const char*, kCount>& values, SeededRandom& random) {
  return values.at(random.below(kCount));
}

// A NUMA node has 4 CPUs, under 3Gi of memory and 128Mi of huge pages.
std::string seeded_container(std::string_view name, std::string_view more, SeededRandom& random) {
  const char* cpu = drawn_from(std::array{"500m", "1", "1", "2", "2", "2", "3", "4", "5"}, random);
  const char* memory =
      drawn_from(std::array{"64Mi", "64Mi", "64Mi", "256Mi", "256Mi", "1500Mi", "3200Mi"}, random);
  const char* pages = random.one_in(4) ? ", hugepages-2Mi: 80Mi" : "";
  return fmt::format(
      "  - {{name: {}, image: localhost/absent, imagePullPolicy: Never, {}"
      "resources: {{limits: {{cpu: {}, memory: {}{}}}}}}}\n",
      name, more, cpu, memory, pages);
}

std::string pod_head(const std::string& name) {
  return fmt::format(
      "apiVersion: v1\nkind: Pod\nmetadata: {{name: {}}}\nspec:\n  nodeName: worker\n"
      "  hostNetwork: true\n  automountServiceAccountToken: false\n"
      "  terminationGracePeriodSeconds: 1\n",
      name);
}

}  // namespace

std::string seeded_device_pod(const std::string& name, SeededRandom& random) {
  const char* cpu = drawn_from(std::array{"500m", "1", "2", "2", "2", "4"}, random);
  const char* memory = random.one_in(10) ? "0.1Gi" : "64Mi";
  const char* devices = drawn_from(
      std::array{"lab.test/nic: 1", "lab.test/nic: 1", "lab.test/nic: 2", "lab.test/nic: 3",
                 "lab.test/gpu: 1", "lab.test/gpu: 1, lab.test/nic: 1",
                 "lab.test/gpu: 1, lab.test/nic: 2", "lab.test/key: 1"},
      random);
  return pod_head(name) +
         fmt::format(
             "  containers:\n  - {{name: app, image: localhost/absent, imagePullPolicy: "
             "Never, resources: {{limits: {{cpu: {}, memory: {}, {}}}}}}}\n",
             cpu, memory, devices);
}

std::string seeded_pod(const std::string& name, SeededRandom& random) {
  std::string pod = pod_head(name);
  if (random.one_in(4)) {
    const char* sidecar = random.one_in(3) ? "restartPolicy: Always, " : "";
    pod += "  initContainers:\n" + seeded_container("init", sidecar, random);
  }
  pod += "  containers:\n" + seeded_container("app", "", random);
  return pod + (random.one_in(4) ? seeded_container("second", "", random) : "");
}

}  // namespace cpuwarden::test
