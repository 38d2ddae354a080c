#pragma once

#include "tests/e2e/cluster.h"

namespace cpuwarden::test {

// Each test leaves the node as it found it: no pods, no journal, and EPP as at boot.
class Node : public InLab {
 protected:
  void TearDown() override {
    if (!IsSkipped()) {
      guest(
          "rm -rf /etc/kubernetes/manifests/* /var/lib/cni/networks/lab/10.244.0.200 "
          "/var/lib/cpuwarden");
      kubectl({"delete", "pods", "--all", "--timeout=4m"});
      make_the_kubelet_free_cpus();
      EXPECT_TRUE(eventually(
          [] { return !guest("cat /var/lib/kubelet/cpu_manager_state").contains("entries"); },
          kMaxWait));
      if (guest("cat " + cpufreq_file(0, "scaling_governor") + " || true") == "powersave") {
        set_epp(cpus("0-7"), "balance_performance");  // TuneD's governor fixes it
      }
    }
  }

  static CpuSet start(const std::string& pod, int count, const std::string& limits = "") {
    apply_yaml(pinned_pod(pod, count, limits));
    await_ready(pod);
    return cpus_of(pod);
  }

  static bool becomes(const std::string& epp, const CpuSet& wanted) {
    return eventually([&] { return cpus_at(epp) == wanted; }, kMaxWait);
  }

  static bool has_event(const std::string& reason) {
    return eventually([&] {
      return !kubectl({"get", "events", "-o", "name", "--field-selector=reason=" + reason}).empty();
    });
  }
};

}  // namespace cpuwarden::test
