#include "tests/e2e/kubelet.h"

#include "agent/base/text.h"

namespace cpuwarden::test {

std::string kubelet_log() {
  return guest(
      "journalctl -o cat _SYSTEMD_INVOCATION_ID=$(systemctl show -P InvocationID kubelet)");
}

bool kubelet_starts() {
  guest("systemctl stop kubelet; systemctl reset-failed kubelet; systemctl start kubelet");
  bool has_ended = false;
  EXPECT_TRUE(eventually(
      [&] {
        // The plugin manager starts only after the others have accepted their state.
        const bool is_up = kubelet_log().contains("Starting Kubelet Plugin Manager");
        has_ended = guest("systemctl show -P NRestarts kubelet") != "0";
        return is_up || has_ended;
      },
      kMaxWait))
      << kubelet_log();
  if (has_ended) {
    guest("systemctl stop kubelet");
  }
  return !has_ended;
}

void Reconfigured::SetUp() {
  Node::SetUp();
  if (!IsSkipped()) {
    original_config_ = guest("cat /var/lib/kubelet/config.yaml");
  }
}

void Reconfigured::TearDown() {
  if (!original_config_.empty()) {
    write_config({});
    if (!kubelet_starts()) {
      guest("rm -f /var/lib/kubelet/*_state");
      EXPECT_TRUE(kubelet_starts());
    }
  }
  Node::TearDown();
}

std::string Reconfigured::config_with(const StringMap& edits) const {
  std::string config;
  for (const std::string_view line : split(original_config_, '\n')) {
    config += edits.contains(line.substr(0, line.find(':'))) ? "" : fmt::format("{}\n", line);
  }
  for (const auto& [key, value] : edits) {
    config += value.empty() ? "" : fmt::format("{}: {}\n", key, value);
  }
  return config;
}

// The agent tells the running kubelet's config from a later one by the file's time.
void Reconfigured::write_config(const StringMap& edits) const {
  guest("cat >/var/lib/kubelet/config.yaml; sleep 1", config_with(edits));
}

DevicePlugins::DevicePlugins() {
  guest("cat >/opt/device_plugin; chmod +x /opt/device_plugin", read_text(CPUWARDEN_DEVICE_PLUGIN));
  for (const auto& [name, nodes] : StringMap{{"nic", "0 0 1"}, {"gpu", "1"}, {"key", "- -"}}) {
    guest(
        fmt::format("systemd-run -q --collect -u devices-{0} /opt/device_plugin "
                    "/var/lib/kubelet/plugins_registry/{0}.sock lab.test/{0} {1}",
                    name, nodes));
  }
  await_registration();
}

DevicePlugins::~DevicePlugins() {
  run({secure_getenv("LAB"), "ssh",
       "systemctl stop 'devices-*'; rm -f /var/lib/kubelet/plugins_registry/*.sock"});
}

void DevicePlugins::await_registration() {
  const auto has_all = [] {
    const Document node = must(Document::parse(kubectl({"get", "node", "worker", "-o", "json"})));
    const Json allocatable = node["status"]["allocatable"];
    return allocatable["lab.test/nic"].text() == "3" && allocatable["lab.test/gpu"].text() == "1" &&
           allocatable["lab.test/key"].text() == "2";
  };
  ASSERT_TRUE(eventually(has_all, kMaxWait)) << kubelet_log();
}

}  // namespace cpuwarden::test
