// Clients that are many, stalled or oversized. What they cost a correction is a benchmark's to say.
#include <csignal>

#include "exporters/http/client_tracker.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/footprint.h"
#include "tests/support/loopback.h"
#include "tests/support/scrapers.h"

namespace cpuwarden::test {
namespace {

constexpr std::string_view kScrape =
    "GET /metrics HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";

class Http : public testing::Test {
 protected:
  void SetUp() override {
    for (int cpu = 8; cpu < 256; cpu += 1) {  // so that an answer is too long for a socket's buffer
      node.pin(fmt::format("{}-{}", std::string(60, 'p'), cpu), {cpu});
    }
    agent.emplace(node.flags() + kCorrecting);
    ASSERT_GT(agent->get("/metrics").body.size(), 100'000U);
    megabytes = status_megabytes(agent->pid());
    descriptors = descriptors_of(agent->pid());
  }

  void TearDown() override {
    clients.clear();
    EXPECT_TRUE(eventually([&] { return descriptors_of(agent->pid()) <= descriptors; }));
    if (!is_sanitized()) {
      EXPECT_LT(status_megabytes(agent->pid(), "VmHWM:") / megabytes, 1.5);
    }
    agent->signal(SIGTERM);
    EXPECT_EQ(agent->wait(), 0) << agent->err();
  }

  const UniqueFd& open_client(std::string_view request) {
    send_text(clients.emplace_back(connect_to_loopback(agent->port())), request);
    return clients.back();
  }

  void expect_business_as_usual() {
    node.pin("dpdk", {2});
    EXPECT_TRUE(eventually([&] { return node.epp(2) == "performance"; }));
    EXPECT_EQ(agent->get("/healthz").status, 200);
    EXPECT_TRUE(eventually([&] { return agent->metric("cpu_owner_info", {"dpdk"}) == 1; }));
  }

  NodeFiles node{256};
  std::optional<Agent> agent;
  std::vector<UniqueFd> clients;
  double megabytes = 0;
  std::size_t descriptors = 0;
};

TEST_F(Http, TwoHundredScrapersAreAllServed) {
  const Scrapers scrapers(*agent, 200);
  expect_business_as_usual();
  EXPECT_TRUE(eventually([&] { return scrapers.served() >= 1000; }));
  EXPECT_EQ(scrapers.failed(), 0);
}

TEST_F(Http, IdleAndHalfSentRequestsKeepNoProbeOut) {
  for (int i = 0; i < 900; ++i) {
    open_client(i % 2 == 0 ? "" : "GET /metrics HTTP/1.1\r\nX: " + std::string(12'000, 'x'));
  }
  expect_business_as_usual();
  EXPECT_LE(descriptors_of(agent->pid()), descriptors + ClientTracker::kMostClients + 8);
}

TEST_F(Http, ClientsThatStopReadingAreCutOffOldestFirst) {
  for (int i = 0; i < 200; ++i) {  // each with an answer of its own
    receive_text(open_client(kScrape), "\r\n\r\n");
    if (i % 5 == 0) {
      std::this_thread::sleep_for(ClientTracker::kShareFor);
    }
  }
  expect_business_as_usual();
  EXPECT_FALSE(receive_text(clients.front()).contains("cpuwarden_bpf_slots"));
  EXPECT_TRUE(receive_text(clients.back()).contains("cpuwarden_bpf_slots"));
}

TEST_F(Http, AClientThatHangsUpInMidRequestFreesItsSocket) {
  for (int i = 0; i < 100; ++i) {
    send_text(connect_to_loopback(agent->port()), "GET /metrics HTTP/1.1\r\nX: ");
  }
  expect_business_as_usual();
  EXPECT_TRUE(eventually([&] { return descriptors_of(agent->pid()) <= descriptors; }));
}

TEST_F(Http, ALargeAnswerIsCompressedOnlyForAClientThatAcceptsIt) {
  const auto fetch = [&](const std::string& encodings) {
    return run({"curl", "-sf", "--noproxy", "*", "-H", "Accept-Encoding: " + encodings,
                agent->address() + "/metrics"})
        .out;
  };
  for (const char* encodings : {"gzip", "br, gzip;q=0.5"}) {
    const std::string packed = fetch(encodings);
    const std::string text = output_of({"gzip", "-d"}, packed);
    EXPECT_TRUE(text.contains("cpuwarden_bpf_slots")) << encodings;
    EXPECT_LT(packed.size(), text.size() / 4) << encodings;
  }
  for (const char* encodings : {"identity", "gzip;q=0", "x-gzipped"}) {
    EXPECT_TRUE(fetch(encodings).starts_with("# HELP")) << encodings;
  }
}

TEST_F(Http, OversizedRequestsAreRefused) {
  const std::string much(4 * kMebibyte, 'x');
  for (int i = 0; i < 20; ++i) {
    for (const std::string& request :
         {"GET /" + much, "GET /metrics HTTP/1.1\r\nX: " + much,
          "GET /metrics HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n" + much,
          "POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nfffffff\r\n" + much}) {
      EXPECT_FALSE(receive_text(open_client(request)).contains("200 OK"));
    }
  }
  expect_business_as_usual();
}

}  // namespace
}  // namespace cpuwarden::test
