#pragma once

#include "tests/e2e/cluster.h"
#include "tests/support/chart.h"

namespace cpuwarden::test {

// The chart, installed by Helm, and its agent as Prometheus would reach it: at the pod's address.
class Release : public AgentClient {
 public:
  static constexpr const char* kNamespace = "warden";

  // `values` is a values file's text.
  explicit Release(const std::string& values, const std::string& chart = kChart);
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release() override;

  // Waits for the new pods, and until the agent sees the API.
  void upgrade(const std::string& values, const std::string& chart = kChart,
               const std::string& earlier_values = "--reset-values");
  [[nodiscard]] static Finished helm_test();
  // A command of the agent, inside its pod.
  [[nodiscard]] static Finished exec(const Arguments& arguments);
  // The agent's folder in the node's /proc.
  [[nodiscard]] const std::string& process() const { return process_; }

  [[nodiscard]] std::string address() const override { return "127.0.0.1:10190"; }
  // With a token of the chart's account for readers, if the release has one.
  [[nodiscard]] Reply get(const std::string& path) const override;
  // From the Secret that the PodMonitors name.
  [[nodiscard]] static std::string scraper_token();
  [[nodiscard]] std::string log() const override;

 private:
  std::string process_;
  std::string token_;
};

}  // namespace cpuwarden::test
