#include "tests/e2e/release.h"

namespace cpuwarden::test {
namespace {

const std::string kDaemonSet = "ds/warden-cpuwarden";
const std::string kForwardNothing = "iptables -t nat -F scrape";

Arguments in_namespace(const Arguments& command) {
  return Arguments{secure_getenv("LAB"), "exec", command.front(), "-n", Release::kNamespace} +
         Arguments(command.begin() + 1, command.end());
}

}  // namespace

Release::Release(const std::string& values, const std::string& chart) { upgrade(values, chart); }

Release::~Release() {
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
    fmt::print("{}", run(in_namespace({"kubectl", "logs", kDaemonSet})).out);
  }
  run(in_namespace({"helm", "uninstall", "warden", "--cascade=foreground", "--wait"}));
  // Helm may return first, and the next release would then take over the dying DaemonSet.
  run(in_namespace({"kubectl", "wait", "--for=delete", kDaemonSet, "--timeout=4m"}));
  run({secure_getenv("LAB"), "ssh", kForwardNothing});
}

void Release::upgrade(const std::string& values, const std::string& chart,
                      const std::string& earlier_values) {
  output_of(in_namespace({"helm", "upgrade", "--install", "--create-namespace", earlier_values,
                          "warden", chart, "--values", "-"}),
            values);
  if (run(in_namespace({"kubectl", "rollout", "status", kDaemonSet, "--timeout=4m"})).status != 0) {
    throw std::runtime_error(output_of(in_namespace({"kubectl", "describe", "pods"})));
  }
  const std::string ip = output_of(in_namespace(
      {"kubectl", "get", "pods", "-l", "app.kubernetes.io/component=agent",
       "--field-selector=status.phase=Running", "-o", "jsonpath={.items[0].status.podIP}"}));
  guest(fmt::format("{}; iptables -t nat -A scrape -j DNAT --to-destination {}", kForwardNothing,
                    ip));
  process_ = "/proc/" + guest("pgrep -f '^cpuwarden run'");
  token_ = trim(
      run(in_namespace({"kubectl", "create", "token", "warden-cpuwarden-plugin", "--duration=4h"}))
          .out);
  await_sight_of_pods(*this);
}

Reply Release::get(const std::string& path) const {
  return http_get((token_.empty() ? "" : "https://") + address() + path, token_);
}

std::string Release::scraper_token() {
  return output_of(in_namespace({"kubectl", "get", "secret", "warden-cpuwarden-scraper", "-o",
                                 "go-template={{base64decode .data.token}}"}));
}

Finished Release::helm_test() {
  Finished tested = run(in_namespace({"helm", "test", "warden"}));
  tested.out += run(in_namespace({"kubectl", "logs", "warden-cpuwarden-test"})).out;
  return tested;
}

Finished Release::exec(const Arguments& arguments) {
  return run(in_namespace(Arguments{"kubectl", "exec", kDaemonSet, "--", "cpuwarden"} + arguments));
}

std::string Release::log() const {
  return output_of(in_namespace({"kubectl", "logs", kDaemonSet}));
}

}  // namespace cpuwarden::test
