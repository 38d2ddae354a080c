#include "agent/kube/blocking_api.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr Duration kBlockingCallLimit = 15s;

}  // namespace

Result<Document> BlockingApi::call(const Request& request) {
  const auto transfer = transport_.start(request);
  const Instant end =
      std::min<Instant>(deadline_, std::chrono::steady_clock::now() + kBlockingCallLimit);
  for (; !transfer->done(); transport_.pump(1s)) {
    if (std::chrono::steady_clock::now() > end) {
      return fail("the API server does not answer");
    }
  }
  const auto failure = transfer->failure();
  return failure ? std::unexpected(*failure) : Document::parse(transfer->body());
}

}  // namespace cpuwarden
