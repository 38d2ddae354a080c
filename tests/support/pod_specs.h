#pragma once

#include <string>

#include "agent/base/text.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

inline constexpr std::string_view kWorkerNode =
    R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"worker"}})";

// A running pod on that node, whose container `app` has these resources.
inline std::string running_pod_json(const std::string& pod, std::string_view resources = "{}",
                                    std::string_view more_metadata = "") {
  return fmt::format(
      R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"{}","namespace":"default","uid":"{}"{}}},)"
      R"("spec":{{"nodeName":"worker","containers":[{{"name":"app","resources":{}}}]}},)"
      R"("status":{{"phase":"Running","containerStatuses":[{{"name":"app","containerID":"containerd://{}","state":{{"running":{{}}}}}}]}}}})",
      pod, uid_of(pod), more_metadata, resources, id_of(pod));
}

inline std::string koordlet_json() {
  return R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"koordlet","namespace":"koordinator-system",)"
         R"("uid":"k-1","labels":{"koord-app":"koordlet"}},"spec":{"nodeName":"worker"}})";
}

// A pod in which each container asks for a resource of its own, its Node, and a quota that is
// right.
inline std::string large_pod_json(int containers) {
  std::vector<std::string> specs;
  std::vector<std::string> statuses;
  for (int i = 0; i < containers; ++i) {
    const std::string resources =
        fmt::format(R"("resources":{{"limits":{{"example.com/r{}":"1"}}}})", i);
    specs.push_back(fmt::format(R"({{"name":"c{}",{}}})", i, resources));
    statuses.push_back(
        fmt::format(R"({{"name":"c{}",{},"state":{{"running":{{}}}}}})", i, resources));
  }
  return fmt::format(
      R"({}{{"apiVersion":"v1","kind":"ResourceQuota","metadata":{{"name":"q","namespace":"default"}},)"
      R"("spec":{{"hard":{{"requests.example.com/r0":"1"}}}},"status":{{"hard":{{"requests.example.com/r0":"1"}},"used":{{"requests.example.com/r0":"1"}}}}}})"
      R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"large","namespace":"default","uid":"{}"}},)"
      R"("spec":{{"nodeName":"worker","containers":[{}]}},"status":{{"phase":"Running","containerStatuses":[{}]}}}})",
      kWorkerNode, uid_of("large"), join(specs, ","), join(statuses, ","));
}

}  // namespace cpuwarden::test
