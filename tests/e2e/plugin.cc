#include "tests/e2e/plugin.h"

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "tests/e2e/release.h"

namespace cpuwarden::test {

Finished kubectl_with_plugin(const Arguments& arguments, const std::string& input) {
  const std::string binary = CPUWARDEN_PLUGIN;
  const std::string path =
      fmt::format("PATH={}:{}/deploy/package:{}", binary.substr(0, binary.rfind('/')),
                  CPUWARDEN_SOURCE, environment("PATH"));
  return run(Arguments{"env", path, environment("LAB"), "kubectl"} + arguments, input);
}

// The guest is emulated, and so is the ssh server on the way.
Finished plugin(const Arguments& arguments, const std::string& input) {
  return kubectl_with_plugin(Arguments{"cpuwarden"} + arguments + Arguments{"--request-timeout=1m"},
                             input);
}

Document plugin_json(const Arguments& arguments, const std::string& input) {
  const Finished done = plugin(arguments + Arguments{"-o", "json"}, input);
  const auto document = Document::parse(done.out);
  if (!document) {
    throw std::runtime_error("the plugin printed no JSON: " + done.out + done.err);
  }
  return *document;
}

PodNetwork::PodNetwork() {
  lab({"exec", "ip", "route", "replace", "local", "10.244.0.0/24", "dev", "lo"});
  const std::string addresses =
      kubectl({"get", "pods", "-n", Release::kNamespace, "--field-selector=status.phase=Running",
               "-o", "jsonpath={.items[*].status.podIP}"});
  guest("true");  // so that the shared ssh connection is up
  for (const std::string_view address : words(addresses)) {
    forwards_ = forwards_ + Arguments{"-L", fmt::format("{0}:10190:{0}:10190", address)};
  }
  lab(Arguments{"ssh", "-O", "forward"} + forwards_);
}

PodNetwork::~PodNetwork() {
  run(Arguments{environment("LAB"), "ssh", "-O", "cancel"} + forwards_);
  run({environment("LAB"), "exec", "ip", "route", "delete", "local", "10.244.0.0/24", "dev", "lo"});
}

}  // namespace cpuwarden::test
