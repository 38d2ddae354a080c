#pragma once

#include <utility>

#include "agent/kube/api.h"
#include "agent/kube/transport.h"

namespace cpuwarden {

// For commands that ask a few questions and leave.
class BlockingApi : public Api {
 public:
  // No call waits past `deadline`.
  explicit BlockingApi(Connection connection, Instant deadline = Instant::max())
      : transport_(std::move(connection)), deadline_(deadline) {}

  Result<Document> call(const Request& request) override;

 private:
  Transport transport_;
  Instant deadline_;
};

}  // namespace cpuwarden
