// How the kubelet is started on this node.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/sources/systemd/unit.h"

namespace cpuwarden {

struct Launch {
  Words arguments;
  std::vector<Words> between_runs;
  // Files and folders that are copied into --config-dir at each start, by their name there.
  std::map<std::string, std::string> copied_drop_ins;

  // A command line that may hold any flag.
  static Launch unknown(const std::string& reason) {
    return {.arguments = {{.unknown_because = reason, .may_split = true}}};
  }
};

// A launch for each unit that may start the kubelet.
std::vector<Launch> launches_of_units(HostFiles& files);
// The name of the unit that starts the kubelet. Empty if there is none.
std::string unit_of_kubelet(const HostFiles& files);
// For a copy of a node that holds no unit: what its distribution's stock unit would do.
std::vector<Launch> launches_of_copy(HostFiles& files);

}  // namespace cpuwarden
