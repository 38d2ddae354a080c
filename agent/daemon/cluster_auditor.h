#pragma once

#include <optional>

#include "agent/daemon/agent_options.h"
#include "agent/findings/finding_tracker.h"
#include "agent/report/report.h"
#include "agent/sources/cluster/cluster_cache.h"

namespace cpuwarden {

// Watches and audits the cluster on one thread, so that its objects need no second copy.
class ClusterAuditor {
 public:
  static constexpr Duration kReceiveLimit = 500ms;

  // Without a connection it reads the files of --objects.
  ClusterAuditor(const AgentOptions& options, const std::optional<Connection>& connection);

  // Takes in what the API server sends, for at most kReceiveLimit.
  void receive();
  Audit audit();

  [[nodiscard]] bool is_live() const { return cache_.has_value(); }
  [[nodiscard]] bool has_listed() const { return !cache_ || cache_->has_tried(); }
  [[nodiscard]] const FindingTracker& tracker() const { return tracker_; }

 private:
  std::map<std::string, std::string> check();

  const CheckOptions& options_;
  IgnoreFile ignore_file_;
  ClusterSnapshot cluster_;
  std::optional<ClusterCache> cache_;
  FindingTracker tracker_;
  std::size_t line_count_ = 0;  // of the last audit
};

}  // namespace cpuwarden
