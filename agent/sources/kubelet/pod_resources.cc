#include "agent/sources/kubelet/pod_resources.h"

#include <protozero/pbf_reader.hpp>
#include <vector>

#include "agent/kube/grpc.h"

namespace cpuwarden {
namespace {

constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;

// Each value of a field that is a message or a string.
std::vector<protozero::data_view> values_of(protozero::data_view message, unsigned field) {
  std::vector<protozero::data_view> values;
  for (protozero::pbf_reader reader(message); reader.next(field, kBytes);) {
    values.push_back(reader.get_view());
  }
  return values;
}

// Node 0 is an empty message.
CpuSet nodes_of_devices(protozero::data_view devices) {
  CpuSet nodes;
  for (const protozero::data_view topology : values_of(devices, 3)) {
    for (const protozero::data_view message : values_of(topology, 1)) {
      protozero::pbf_reader node(message);
      const std::uint64_t id =
          node.next(1, protozero::pbf_wire_type::varint) ? node.get_uint64() : 0;
      if (id < CpuSet::kLimit) {
        nodes.add(static_cast<int>(id));
      }
    }
  }
  return nodes;
}

}  // namespace

Result<DeviceNodes> parse_allocatable_devices(std::string_view message) try {
  DeviceNodes all;
  for (const protozero::data_view devices : values_of({message.data(), message.size()}, 1)) {
    const CpuSet nodes = nodes_of_devices(devices);
    const auto resource = values_of(devices, 1);
    for (const protozero::data_view id : values_of(devices, 2)) {
      all[{resource.empty() ? "" : resource.back().to_string(), id.to_string()}] |= nodes;
    }
  }
  return all;
} catch (const protozero::exception& error) {
  return fail("the kubelet's list of devices is malformed: {}", error.what());
}

Result<DeviceNodes> ask_for_device_nodes(const HostPaths& paths) {
  const auto answer = call_grpc(paths.kubelet + "/pod-resources/kubelet.sock",
                                "v1.PodResourcesLister/GetAllocatableResources", "", 1s);
  return answer ? parse_allocatable_devices(*answer)
                : fail("{}; let the agent reach the kubelet's pod-resources folder",
                       answer.error().message);
}

}  // namespace cpuwarden
