#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/io/json.h"
#include "tests/support/process.h"

namespace cpuwarden::test {

struct Reply {
  long status = 0;  // zero if nobody answered
  std::string body;
};

// It verifies no certificate.
Reply http_get(const std::string& url, const std::string& token = "");
int free_port();

// The sum of the series of `name` whose line holds every one of `labels`, such as `cpu="1"`.
std::optional<double> metric_in(std::string_view scrape, std::string_view name,
                                const std::vector<std::string>& labels = {});
// Of a findings document.
std::vector<Json> findings_of(const Document& report, std::string_view kind);
// Each as its JSON, so that a failure shows them.
std::vector<std::string> findings_above_info(const Document& report);

// A running agent's routes.
class AgentClient {
 public:
  virtual ~AgentClient() = default;

  [[nodiscard]] virtual std::string address() const = 0;
  [[nodiscard]] virtual std::string log() const = 0;
  [[nodiscard]] virtual Reply get(const std::string& path) const {
    return http_get(address() + path);
  }
  [[nodiscard]] std::optional<double> metric(std::string_view name,
                                             const std::vector<std::string>& labels = {}) const;
  [[nodiscard]] Document report() const;
  // Waits for a finding of this kind whose JSON holds `part`. Throws, with the log, if none comes.
  Json await_finding(std::string_view kind, std::string_view part = "");

 private:
  std::vector<Document> reports_;  // which keep the findings handed out alive
};

// The real binary, serving on a loopback port and ready.
class Agent : public Process, public AgentClient {
 public:
  explicit Agent(const Arguments& flags, const Arguments& wrapper = {},
                 const std::string& command = "run");

  [[nodiscard]] std::string address() const override { return "127.0.0.1:" + port_; }
  [[nodiscard]] std::string log() const override { return err(); }
  [[nodiscard]] int port() const { return std::stoi(port_); }

 private:
  std::string port_;
};

}  // namespace cpuwarden::test
