#include "exporters/http/sample_request.h"

#include <poll.h>

#include <future>

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

bool is_requested(const SampleRequest& sample_request, int wait_ms = 0) {
  pollfd wait{.fd = sample_request.fd(), .events = POLLIN};
  return poll(&wait, 1, wait_ms) == 1;
}

TEST(SampleRequest, IsNotMadeForFreshCounters) {
  SampleRequest sample_request;
  sample_request.fulfil(Instant(10s));
  sample_request.request(Instant(10s + 100ms));
  EXPECT_FALSE(is_requested(sample_request));
}

TEST(SampleRequest, HoldsTheReaderUntilTheLoopHasPublished) {
  SampleRequest sample_request;
  auto reader = std::async(std::launch::async, [&] { sample_request.request(Instant(10s), 1min); });
  ASSERT_TRUE(is_requested(sample_request, 60'000));
  EXPECT_EQ(reader.wait_for(0s), std::future_status::timeout);
  sample_request.fulfil(Instant(10s));
  EXPECT_EQ(reader.wait_for(30s), std::future_status::ready);
  EXPECT_FALSE(is_requested(sample_request));
}

TEST(SampleRequest, LetsTheReaderGoWhenTheLoopIsStuck) {
  SampleRequest sample_request;
  sample_request.request(Instant(10s));
  EXPECT_TRUE(is_requested(sample_request));
}

}  // namespace
}  // namespace cpuwarden::test
