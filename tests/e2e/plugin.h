// `kubectl cpuwarden` in the lab, through the real kubectl and API server.
#pragma once

#include "tests/e2e/cluster.h"

namespace cpuwarden::test {

// Runs `kubectl ARGUMENT...` with the plugin on PATH, whatever its exit status.
Finished kubectl_with_plugin(const Arguments& arguments, const std::string& input = "");
Finished plugin(const Arguments& arguments, const std::string& input = "");
Document plugin_json(const Arguments& arguments, const std::string& input = "");

// The lab has no pod network outside the guest. While this lives, the API server reaches each of
// the release's pods at its own address, through ssh.
class PodNetwork {
 public:
  PodNetwork();
  PodNetwork(const PodNetwork&) = delete;
  PodNetwork& operator=(const PodNetwork&) = delete;
  ~PodNetwork();

 private:
  Arguments forwards_;
};

}  // namespace cpuwarden::test
