#pragma once

#include <utility>

#include "agent/kube/api.h"
#include "agent/kube/transport.h"

namespace cpuwarden {

// For commands that ask a few questions and leave.
class BlockingApi : public Api {
 public:
  explicit BlockingApi(Connection connection) : transport_(std::move(connection)) {}

  Result<Document> call(const Request& request) override;

 private:
  Transport transport_;
};

}  // namespace cpuwarden
