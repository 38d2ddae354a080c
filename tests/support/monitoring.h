// A real Prometheus and a real Alertmanager on loopback, with the files that the project ships.
// Only their waits are shortened.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/io/json.h"
#include "tests/support/process.h"

namespace cpuwarden::test {

using LabelMap = std::map<std::string, std::string>;

// Empty if this machine has the programs; else what it lacks.
std::string monitoring_obstacle();

struct Alert {
  std::string status;  // firing or resolved
  LabelMap labels;
  LabelMap annotations;
};

struct Notification {
  std::string receiver;
  std::string group;
  std::vector<Alert> alerts;
};

// Every receiver is a webhook in this process.
class Alertmanager {
 public:
  Alertmanager();
  ~Alertmanager();
  Alertmanager(const Alertmanager&) = delete;
  Alertmanager& operator=(const Alertmanager&) = delete;

  [[nodiscard]] const std::string& address() const { return address_; }
  // Fires an alert, as Prometheus would.
  void post(const LabelMap& labels) const;
  // All so far, oldest first.
  [[nodiscard]] std::vector<Notification> notifications() const;
  // The notified alerts that have this status and at least these labels.
  [[nodiscard]] std::vector<Alert> notified(const std::string& status,
                                            const LabelMap& labels) const;

 private:
  class Webhook;

  Scratch files_;
  std::unique_ptr<Webhook> webhook_;
  std::string address_;
  Process process_;
};

struct Target {
  std::string address;  // HOST:PORT
  std::string node;     // empty for a replica of `cluster`
  std::string token;    // with one, all targets are scraped over TLS
};

// Scrapes the targets each second, with the labels that the chart gives them.
class Monitoring {
 public:
  explicit Monitoring(const std::vector<Target>& targets);

  // Waits until the webhook has heard of an alert with at least these labels. Throws, with
  // Prometheus's alerts and log, if it does not.
  [[nodiscard]] Alert await_firing(const LabelMap& labels) const { return await("firing", labels); }
  [[nodiscard]] Alert await_resolved(const LabelMap& labels) const {
    return await("resolved", labels);
  }
  [[nodiscard]] const Alertmanager& alertmanager() const { return alertmanager_; }
  // Prometheus's answer to GET /api/v1/PATH, which may be an error.
  [[nodiscard]] Document api(const std::string& path, const LabelMap& parameters = {}) const;

 private:
  [[nodiscard]] Alert await(const std::string& status, const LabelMap& labels) const;

  Scratch files_;
  Alertmanager alertmanager_;
  std::string address_;
  Process process_;
};

}  // namespace cpuwarden::test
