#include "tests/support/chart.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class WebValues : public testing::Test {
 protected:
  void SetUp() override { NEEDS(is_installed("helm"), "helm"); }
  static Json endpoint(const Rendered& chart) {
    return chart.object("PodMonitor")["spec"]["podMetricsEndpoints"].items().at(0);
  }
};

TEST_F(WebValues, PrometheusGetsATokenForMetricsAlone) {
  const Rendered chart(
      "{podMonitor: {enabled: true}, web: {scrapers: [{kind: User, name: prom}]}}");
  const std::string secret = endpoint(chart)["authorization"]["credentials"]["name"].text();
  const std::string account =
      chart
          .object("Secret", secret)["metadata"]["annotations"]["kubernetes.io/service-account.name"]
          .text();
  EXPECT_EQ(chart.object("ClusterRole", account)["rules"].dump(),
            R"([{"nonResourceURLs":["/metrics"],"verbs":["get"]}])");
  EXPECT_EQ(chart.object("ClusterRoleBinding", account)["subjects"].items().at(1)["name"].text(),
            "prom");
  EXPECT_EQ(endpoint(chart)["scheme"].text(), "https");
  EXPECT_EQ(endpoint(chart)["tlsConfig"]["insecureSkipVerify"].boolean(), true);
}

TEST_F(WebValues, TheUsersCertificateIsServedAndVerified) {
  const Rendered chart("{podMonitor: {enabled: true}, web: {tlsSecret: own}}");
  EXPECT_EQ(endpoint(chart)["tlsConfig"].dump(),
            R"({"serverName":"cpuwarden","ca":{"secret":{"name":"own","key":"ca.crt"}}})");
  EXPECT_TRUE(mentions(chart.agent()["args"].dump(), "--web.config.file"));
  EXPECT_TRUE(chart.object("ConfigMap", "cpuwarden-web"));
}

TEST_F(WebValues, AnOpenPortHasNoAccountsAndNoReviews) {
  const Rendered chart("{podMonitor: {enabled: true}, web: {auth: none, tls: false}}");
  EXPECT_FALSE(endpoint(chart)["authorization"] || endpoint(chart)["scheme"]);
  EXPECT_EQ(chart.all("ServiceAccount").size(), 2U);
  EXPECT_FALSE(chart.object("ClusterRole").dump().contains("reviews"));
  EXPECT_FALSE(chart.object("DaemonSet").dump().contains("cpuwarden.dev/reader"));
}

TEST_F(WebValues, TheProxysValuesFailWithTheUpgradeStep) {
  for (const char* setting : {"kubeRbacProxy.enabled=true", "kubeRbacProxy.tlsSecret=own"}) {
    const Finished done = run(helm_template({"--set", setting}));
    EXPECT_NE(done.status, 0);
    EXPECT_TRUE(mentions(done.err, "web.tlsSecret"));
  }
  const Rendered reused("{web: null, kubeRbacProxy: {enabled: false, serverName: cpuwarden}}");
  EXPECT_TRUE(mentions(reused.agent()["args"].dump(), "--web.auth=kubernetes"));
}

}  // namespace
}  // namespace cpuwarden::test
