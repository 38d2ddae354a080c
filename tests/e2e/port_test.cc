// Who may read the chart's port, by the real API server's reviews.
#include "agent/io/environment.h"
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"
#include "tests/support/browser.h"
#include "tests/support/stranger.h"

namespace cpuwarden::test {
namespace {

class Port : public Node {
 protected:
  static long status_of(const std::string& path, const std::string& token) {
    return http_get("https://127.0.0.1:10190" + path, token).status;
  }
  static Arguments port_forward() {
    return {"env",
            "KUBECONFIG=" + lab_file("admin.kubeconfig"),
            lab({"exec", "sh", "-c", "command -v kubectl"}),
            "port-forward",
            "-n",
            Release::kNamespace,
            "ds/warden-cpuwarden",
            "18080:10190",
            "--pod-running-timeout=1m"};
  }
};

TEST_F(Port, ATenantGetsOnlyTheProbesAndPrometheusOutlastsAnOutage) {
  const Release release("cluster: {enabled: false}");
  const std::string tenant = kubectl({"create", "token", "default"});
  const std::string scraper = Release::scraper_token();
  for (const std::string& path : kPrivateRoutes + Arguments{"/metrics"}) {
    EXPECT_EQ(status_of(path, ""), 401) << path;
    EXPECT_EQ(status_of(path, tenant), 403) << path;
    EXPECT_EQ(status_of(path, scraper), path == "/metrics" ? 200 : 403) << path;
    EXPECT_EQ(http_get(release.address() + path).status, 403) << path;
  }
  EXPECT_EQ(http_get(release.address() + "/readyz").status, 200);
  EXPECT_EQ(status_of("/", "made-up"), 401);

  const Process forward(port_forward());
  EXPECT_TRUE(eventually([] { return http_get("127.0.0.1:18080/").body.contains("<html"); }))
      << forward.err();

  // The scrapes outlast a renewal, which fails.
  lab({"stop-api"});
  EXPECT_TRUE(eventually(
      [&] {
        EXPECT_EQ(status_of("/metrics", scraper), 200);
        return !guest("grep -rh 'cannot review tokens' /var/log/pods || true").empty();
      },
      kMaxWait));
  EXPECT_EQ(status_of("/metrics", scraper), 200);
  EXPECT_EQ(status_of("/metrics", "also-made-up"), 500);
  lab({"start-api"});
  EXPECT_EQ(guest("grep -rlF -f - /var/log/pods /var/lib/cpuwarden || true", scraper), "");
}

TEST_F(Port, TheUsersCertificateIsServedAndHelmTestPasses) {
  const Scratch files;
  output_of({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cpuwarden",
             "-addext", "subjectAltName=DNS:cpuwarden", "-keyout", files.path("key"), "-out",
             files.path("crt")});
  apply_yaml(fmt::format("{{apiVersion: v1, kind: Namespace, metadata: {{name: {}}}}}",
                         Release::kNamespace));
  apply_yaml(
      kubectl({"create", "secret", "tls", "own", "-n", Release::kNamespace, "--cert",
               files.path("crt"), "--key", files.path("key"), "--dry-run=client", "-o", "yaml"}));
  const Release release("{web: {tlsSecret: own}}");
  kubectl({"rollout", "status", "-n", Release::kNamespace, "deploy/warden-cpuwarden-cluster",
           "--timeout=4m"});
  EXPECT_TRUE(
      mentions(output_of(Arguments{"curl", "-sf", "--noproxy", "*", "--cacert", files.path("crt"),
                                   "--resolve", "cpuwarden:10190:127.0.0.1",
                                   "https://cpuwarden:10190/metrics"} +
                         bearer(Release::scraper_token())),
               "cpuwarden_build_info"));
  const Finished tested = Release::helm_test();
  EXPECT_EQ(tested.status, 0) << tested.out << tested.err;
}

TEST_F(Port, ThePageLeadsFromAStalledPodToItsTraceThroughAPortForward) {
  NEEDS(is_installed("chromium"), "chromium");
  const int cpu = *start("dpdk", 1).begin();
  kubectl({"annotate", "pod", "dpdk", "cpuwarden.dev/max-stall=2ms"});
  run_a_poller_in("dpdk");
  const Release release("cluster: {enabled: false}");
  const Process forward(port_forward());
  const std::string page = "http://127.0.0.1:18080/";
  ASSERT_TRUE(eventually(
      [&] { return metric_in(http_get(page + "metrics").body, "cpu_stall_seconds_total") > 0; },
      kMaxWait))
      << forward.err();
  // By CPU time, since an emulated start can take any time.
  guest(
      fmt::format("systemd-run --wait --collect --unit archive -p LimitCPU=15 -p CPUAffinity={} "
                  "sha256sum /dev/zero || true",
                  cpu));
  ASSERT_TRUE(eventually(
      [&] {
        const Document report = release.report();
        const auto stalled = findings_of(report, "pod_stalled");
        return !stalled.empty() && stalled.front()["message"].text().contains("archive");
      },
      kMaxWait));

  Browser browser;
  const auto text_of = [&](const std::string& selector) {
    return browser.evaluate(fmt::format("document.querySelector('{}').innerText", selector));
  };
  const auto address_of = [&](const std::string& selector) {
    return browser.evaluate(fmt::format("document.querySelector('{}').href", selector));
  };
  const auto look_at = [&](const std::string& address, const std::string& name) {
    browser.open(address, {});
    if (const std::string folder = environment("CPUWARDEN_SCREENSHOTS"); !folder.empty()) {
      browser.save_screenshot(fmt::format("{}/{}.png", folder, name));
    }
  };
  look_at(page, "real-node");
  EXPECT_TRUE(mentions(text_of("#health"), "AT FAULT"));
  const std::string command = text_of("#findings .critical .command");
  EXPECT_TRUE(mentions(command, "archive.service"));
  look_at(address_of(".harmed a"), "real-pod");
  EXPECT_EQ(text_of("h1"), "default/dpdk");
  EXPECT_EQ(text_of("#verdict .command"), command);
  EXPECT_TRUE(mentions(text_of("#longest-stalls"), "sha256sum (archive.service)"));
  EXPECT_TRUE(mentions(http_get(address_of("#trace")).body,
                       R"("ph":"X","name":"sha256sum (archive.service)"));
}

}  // namespace
}  // namespace cpuwarden::test
