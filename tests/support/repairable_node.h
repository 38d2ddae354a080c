#pragma once

#include <unistd.h>

#include "agent/io/file.h"
#include "tests/support/cni_files.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {

// A node as files on which each corrector has something to write to. The pod `dpdk` has CPUs 2-3,
// `web` has a limit of 500m, and nothing is wrong yet.
class RepairableNode : public CniFiles {
 public:
  static constexpr const char* kIrqMask = "proc/irq/24/smp_affinity_list";
  static constexpr const char* kWorkqueues = "sys/devices/virtual/workqueue/cpumask";

  RepairableNode() {
    pin("dpdk", cpus("2-3"));
    for (const auto& [pod, list] : {std::pair{"dpdk", "2-3"}, {"web", "0-1,4-7"}}) {
      write(file_of(pod, "cpuset.cpus"), list);
      // The link stands in for the kernel, which derives the effective set.
      remove(file_of(pod, "cpuset.cpus.effective"));
      std::ignore = symlink("cpuset.cpus", path(file_of(pod, "cpuset.cpus.effective")).c_str());
    }
    write(file_of("web", "cpu.max"), "50000 100000");
    write(kIrqMask, "0");
    make_folder("proc/irq/24/eth0-rx");
    make_folder("sys/class/net");
    write(kWorkqueues, "03");
    set_spec("web", R"({"limits":{"cpu":"500m"}})");
  }

  static std::string file_of(const std::string& pod, const std::string& name) {
    return fmt::format("{}/cri-containerd-{}.scope/{}", cgroup_of(pod), id_of(pod), name);
  }

  void set_spec(const std::string& pod, std::string_view resources,
                std::string_view metadata = "") const {
    must(replace_file(path("objects.json"), std::string(kWorkerNode) + running_pod_json("dpdk") +
                                                running_pod_json(pod, resources, metadata)));
  }

  [[nodiscard]] Arguments with_specs() const { return {"--objects", path("objects.json")}; }

  void leak_address(const std::string& address) const {
    hold("pods", address, "gone-" + address);
    cache("pods", "gone-" + address);
  }
};

}  // namespace cpuwarden::test
