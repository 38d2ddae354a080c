// The real controller manager's autoscaler, fed by a stand-in metrics API. No pod is scheduled.
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "tests/e2e/cluster.h"
#include "tests/support/loopback.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

const std::string kMetricsVersion = "external.metrics.k8s.io/v1beta1";

// Serves one external metric, the length of a queue.
class MetricsApi {
 public:
  MetricsApi() {
    apply_yaml(fmt::format(R"(
apiVersion: v1
kind: Service
metadata: {{name: metrics}}
spec: {{type: ExternalName, externalName: localhost}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {{name: v1beta1.external.metrics.k8s.io}}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {{namespace: default, name: metrics, port: {}}}
)",
                           tls_.port()));
  }

  std::atomic<int> queue = 0;

 private:
  void serve(const std::stop_token& stop) const {
    for (pollfd wait{.fd = listener_.get(), .events = POLLIN}; !stop.stop_requested();) {
      if (poll(&wait, 1, 100) == 1) {
        const UniqueFd client(accept4(wait.fd, nullptr, nullptr, SOCK_CLOEXEC));
        send_text(client, answer(receive_text(client, "\r\n\r\n")));
      }
    }
  }

  [[nodiscard]] std::string answer(std::string_view request) const {
    if (!request.contains(kMetricsVersion)) {
      return "HTTP/1.0 404 Not Found\r\n\r\n";
    }
    return "HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" +
           (request.contains("/namespaces/")
                ? fmt::format(R"({{"kind": "ExternalMetricValueList", "apiVersion": "{}",
                                   "items": [{{"metricName": "queue", "value": "{}"}}]}})",
                              kMetricsVersion, queue.load())
                : fmt::format(R"({{"kind": "APIResourceList", "apiVersion": "v1",
                                   "groupVersion": "{}", "resources": []}})",
                              kMetricsVersion));
  }

  UniqueFd listener_ = listen_on_loopback();
  TlsFront tls_{port_of(listener_)};
  std::jthread server_{std::bind_front(&MetricsApi::serve, this)};
};

class Autoscaler : public InLab {
 protected:
  void TearDown() override {
    if (!IsSkipped()) {
      kubectl({"delete", "--ignore-not-found", "apiservice/v1beta1.external.metrics.k8s.io",
               "service/metrics", "hpa/workers", "deployment/workers"});
    }
  }

  static int replicas() {
    return std::stoi(kubectl({"get", "deployment", "workers", "-o", "jsonpath={.spec.replicas}"}));
  }
};

TEST_F(Autoscaler, ARolloutsSurgeThatFeedsBackIsFoundAndARealScaleUpIsNot) {
  Agent audit({"--grace", "0", "--kubeconfig", lab_file("admin.kubeconfig")}, {}, "cluster");
  MetricsApi metrics;
  metrics.queue = 500;
  apply_yaml(R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: workers}
spec:
  replicas: 10
  selector: {matchLabels: {app: workers}}
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: workers}}
    spec: {schedulerName: none, containers: [{name: app, image: first}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: workers}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: workers}
  maxReplicas: 100
  metrics:
  - {type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 10}}}
)");
  ASSERT_TRUE(eventually([] { return replicas() == 50; }, kMaxWait))
      << kubectl({"describe", "hpa/workers", "apiservice/v1beta1.external.metrics.k8s.io"});
  std::this_thread::sleep_for(20s);  // until the autoscaler has looked again
  EXPECT_FALSE(audit.log().contains("kind=hpa_runaway")) << audit.log();

  kubectl({"set", "image", "deployment/workers", "app=second"});
  const Json runaway = audit.await_finding("hpa_runaway");
  EXPECT_EQ(runaway["object"].text(), "HorizontalPodAutoscaler/default/workers");
  EXPECT_GE(replicas(), 52);

  kubectl({"rollout", "pause", "deployment/workers"});
  const auto paused_at = replicas();
  EXPECT_TRUE(eventually([&] { return replicas() > paused_at + 1; }, 90s));
  kubectl({"rollout", "resume", "deployment/workers"});

  const Json remedy = runaway["remedy"];
  proves("cap-autoscaler", remedy);
  lab({"exec", "sh", "-c", remedy["command"].text()});
  std::this_thread::sleep_for(35s);  // two rounds of the autoscaler
  EXPECT_EQ(std::to_string(replicas()), runaway["actual"].text());
  lab({"exec", "sh", "-c", remedy["undo"].text()});
  EXPECT_EQ(kubectl({"get", "hpa/workers", "-o", "jsonpath={.spec.maxReplicas}"}), "100");
}

}  // namespace
}  // namespace cpuwarden::test
