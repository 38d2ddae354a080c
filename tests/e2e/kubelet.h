// The lab's real kubelet, for tests that change its config or give it devices.
#pragma once

#include "agent/base/kubernetes.h"
#include "tests/e2e/node.h"

namespace cpuwarden::test {

inline const std::string kKubelet = "/var/lib/kubelet/";

// Restarts it, and waits until it is healthy or has ended.
bool kubelet_starts();
// What it has logged since its last start.
std::string kubelet_log();

// Each test ends with the kubelet running on the lab's own config.
class Reconfigured : public Node {
 protected:
  void SetUp() override;
  void TearDown() override;

  // The lab's config with these top-level keys replaced. An empty value leaves its key out.
  [[nodiscard]] std::string config_with(const StringMap& edits) const;
  void write_config(const StringMap& edits) const;

 private:
  std::string original_config_;
};

// While this lives, the node has three of `lab.test/nic`, on NUMA nodes 0, 0 and 1, one
// `lab.test/gpu` on node 1, and two of `lab.test/key` on none.
class DevicePlugins {
 public:
  DevicePlugins();
  DevicePlugins(const DevicePlugins&) = delete;
  DevicePlugins& operator=(const DevicePlugins&) = delete;
  ~DevicePlugins();

  // Until the running kubelet has heard from each.
  static void await_registration();
};

}  // namespace cpuwarden::test
