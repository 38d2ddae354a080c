#pragma once

#include <map>
#include <memory>
#include <string>

#include "agent/base/source_status.h"
#include "agent/io/json.h"
#include "agent/kube/backoff.h"
#include "agent/kube/transport.h"

namespace cpuwarden {

// The answer to /apis, as each group's preferred version.
Result<std::map<std::string, std::string>> decode_groups(Json answer);

// Which API groups the server has, asked again now and then: a CRD may be installed at any time.
class Discovery {
 public:
  static constexpr Duration kLeastInterval = 20s;

  explicit Discovery(Transport& transport) : transport_(transport) {}

  void step(Instant now);

  // Each group's preferred version.
  [[nodiscard]] const std::map<std::string, std::string>& groups() const { return groups_; }
  [[nodiscard]] const SourceStatus& status() const { return status_; }
  [[nodiscard]] bool is_idle() const { return !transfer_ && status_.state == SourceState::kOk; }
  [[nodiscard]] bool has_tried() const { return has_tried_; }

 private:
  Status take_answer();

  Transport& transport_;
  std::map<std::string, std::string> groups_;
  SourceStatus status_ = SourceStatus::error("the list of API groups has not arrived");
  bool has_tried_ = false;
  std::unique_ptr<Transfer> transfer_;
  Instant next_;  // to send, or to give up waiting
  Backoff backoff_;
};

}  // namespace cpuwarden
