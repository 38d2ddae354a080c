// The kubelet's device manager, for the containers of one pod in turn.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <set>
#include "agent/node/derive/admission/rejection.h"
#include "agent/node/derive/admission/topology_hints.h"
#include "agent/node/state/pod.h"
#include "agent/report/admission.h"

namespace cpuwarden {

using DeviceRequest = std::map<std::string, int>;  // by resource

class DeviceManager {
 public:
  explicit DeviceManager(const AdmissionState& state);

  // Of the resources whose devices it knows.
  [[nodiscard]] DeviceRequest request_in(const Resources& resources) const;
  // One for each resource that has a preference.
  [[nodiscard]] std::vector<TopologyHints> hints(const DeviceRequest& request,
                                                 NumaMask machine) const;
  // Returns the NUMA nodes of the devices. Zero if they have none, or if the choice is the
  // plugin's.
  Allocated<NumaMask> allocate(const DeviceRequest& request, ContainerRole role, NumaMask affinity);

  [[nodiscard]] int available_on(NumaMask mask, const std::string& resource) const;
  // True if it has taken devices of this request from among several NUMA nodes, so that it is not
  // known which are left.
  [[nodiscard]] bool has_guessed(const DeviceRequest& request) const;

 private:
  struct Group {
    NumaMask nodes = 0;
    int total = 0;
    int free = 0;
    int reusable = 0;  // of init containers
  };

  std::map<std::string, std::vector<Group>> pools_;
  std::set<std::string> guessed_;
};

}  // namespace cpuwarden
