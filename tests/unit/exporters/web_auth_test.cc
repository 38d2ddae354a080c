// --web.auth on the real binary, with curl as the client.
#include <csignal>
#include <thread>

#include "exporters/http/login_cache.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/stranger.h"
#include "tests/support/token_reviewer.h"

namespace cpuwarden::test {
namespace {

class WebAuthFlag : public testing::Test {
 protected:
  void start(const Arguments& flags) {
    node.pin("dpdk", {2});
    agent.emplace(node.flags() + flags + Arguments{"--log.level=debug"});
  }
  long status_of(const std::string& path, const Arguments& flags = {}) {
    return get_as_stranger(agent->address() + path, flags).status;
  }

  TokenReviewer reviewer;
  NodeFiles node;
  std::optional<Agent> agent;
};

TEST_F(WebAuthFlag, ByDefaultAStrangerGetsOnlyMetricsAndProbes) {
  start({});
  for (const char* path : {"/metrics", "/healthz", "/readyz"}) {
    EXPECT_EQ(status_of(path), 200) << path;
  }
  for (const std::string& path : kPrivateRoutes) {
    EXPECT_EQ(status_of(path, {"-H", "X-Forwarded-For: 127.0.0.1"}), 403) << path;
    EXPECT_EQ(agent->get(path).status, 200) << path;
  }
  for (const char* path : {"/metrics/../api/v1/cpus", "/healthz%00/api/v1/cpus/", "/other"}) {
    EXPECT_FALSE(get_as_stranger(agent->address() + path, {"--path-as-is"}).body.contains("dpdk"));
  }
}

TEST_F(WebAuthFlag, OnEveryAddressBothLoopbacksAreLocal) {
  const std::string port = std::to_string(free_port());
  const Process process(
      Arguments{cpuwarden_binary(), "run", "--web.listen-address", "[::ffff:127.0.0.1]:" + port} +
      node.flags());
  EXPECT_TRUE(eventually([&] {
    return http_get("127.0.0.1:" + port + "/api/v1/cpus").status == 200;
  })) << process.err();
  EXPECT_EQ(get_as_stranger("127.0.0.1:" + port + "/api/v1/cpus").status, 403);
}

TEST_F(WebAuthFlag, NoneOpensEverything) {
  start({"--web.auth=none"});
  for (const std::string& path : kPrivateRoutes) {
    EXPECT_EQ(status_of(path), 200) << path;
  }
}

TEST_F(WebAuthFlag, KubernetesGivesEachTokenItsOwnRoutes) {
  start(reviewer.flags());
  EXPECT_EQ(status_of("/readyz"), 200);
  EXPECT_EQ(status_of("/metrics"), 401);
  EXPECT_EQ(status_of("/metrics", bearer("tenant-secret")), 403);
  EXPECT_EQ(status_of("/metrics", bearer("scraper-secret")), 200);
  for (const std::string& path : kPrivateRoutes) {
    EXPECT_EQ(status_of(path), 401) << path;
    EXPECT_EQ(status_of(path, bearer("made-up")), 401) << path;
    EXPECT_EQ(status_of(path, bearer("tenant-secret")), 403) << path;
    EXPECT_EQ(status_of(path, bearer("scraper-secret")), 403) << path;
    EXPECT_EQ(status_of(path, bearer("reader-secret")), 200) << path;
    EXPECT_EQ(status_of(path, {"-H", "Cpuwarden-Token: plugin-secret"}), 200) << path;
    EXPECT_EQ(agent->get(path).status, 200) << path;
  }
  EXPECT_EQ(status_of("/", {"-H", "Cpuwarden-Token: tenant-secret"}), 401) << "not for the agents";
  EXPECT_TRUE(mentions(get_as_stranger(agent->address() + "/").body, "WWW-Authenticate: Bearer"));
}

TEST_F(WebAuthFlag, AnOutageSparesKnownScrapersAndLogsNoToken) {
  start(reviewer.flags());
  ASSERT_EQ(status_of("/metrics", bearer("scraper-secret")), 200);
  reviewer.is_down = true;
  EXPECT_EQ(status_of("/metrics", bearer("scraper-secret")), 200);
  EXPECT_EQ(status_of("/metrics", bearer("reader-secret")), 500);
  reviewer.is_down = false;
  EXPECT_EQ(status_of("/metrics", bearer("reader-secret")), 200);
  agent->signal(SIGTERM);
  EXPECT_EQ(agent->wait(), 0);
  EXPECT_TRUE(mentions(agent->log(), "cannot review tokens"));
  EXPECT_FALSE(agent->log().contains("-secret")) << agent->log();
  EXPECT_EQ(run({"grep", "-rl", "-e", "-secret", node.path("state")}).out, "");
}

TEST_F(WebAuthFlag, MadeUpTokensReachTheApiOnlyAtARationAndShutNobodyElseOut) {
  start(reviewer.flags());
  ASSERT_EQ(status_of("/metrics", bearer("scraper-secret")), 200);
  const Instant began = std::chrono::steady_clock::now();
  std::set<long> statuses;
  for (int i = 0; i < 60; ++i) {
    statuses.insert(status_of("/metrics", bearer(fmt::format("guess-{}", i))));
  }
  const Rate rate = LoginCache::kRateOfAnAddress;
  EXPECT_LE(reviewer.logins,
            1 + rate.burst + ((std::chrono::steady_clock::now() - began) / rate.interval));
  EXPECT_EQ(statuses, (std::set<long>{401, 429}));
  EXPECT_EQ(status_of("/metrics", bearer("scraper-secret")), 200);
  EXPECT_EQ(status_of("/healthz"), 200);
  EXPECT_EQ(status_of("/", bearer("reader-secret") + Arguments{"--interface", "127.0.0.3"}), 200);
}

TEST_F(WebAuthFlag, KubernetesNeedsTheApi) {
  const Finished done =
      run(Arguments{cpuwarden_binary(), "run", "--web.auth=kubernetes"} + node.flags());
  EXPECT_EQ(done.status, 2);
  EXPECT_TRUE(mentions(done.err, "--kubeconfig"));
}

const Instant kStart{100h};

TEST(LoginCache, AGrantIsRenewedBehindTheRequestAndEndsWithTheRight) {
  LoginCache cache;
  EXPECT_FALSE(cache.look_up("a", kStart).access);
  std::ignore = cache.record("a", Access::kAllowed, kStart);
  EXPECT_FALSE(cache.look_up("a", kStart + 59s).should_renew);
  const auto due = cache.look_up("a", kStart + 61s);
  EXPECT_TRUE(due.should_renew && due.access == Access::kAllowed);
  EXPECT_FALSE(cache.look_up("a", kStart + 62s).should_renew) << "one is under way";
  std::ignore = cache.record("a", Access::kForbidden, kStart + 63s);
  EXPECT_EQ(cache.look_up("a", kStart + 64s).access, Access::kForbidden);
  EXPECT_FALSE(cache.look_up("a", kStart + 94s).access);
  EXPECT_FALSE(cache.record("a", fail("down"), kStart + 95s)) << "an outage revives no grant";
}

TEST(LoginCache, AnIdleGrantIsCheckedBeforeItsNextUse) {
  LoginCache cache;
  std::ignore = cache.record("a", Access::kAllowed, kStart);
  const auto idle = cache.look_up("a", kStart + 6min);
  EXPECT_TRUE(!idle.access && idle.was_granted);
}

TEST(LoginCache, AScraperWaitsForNothingThroughADayOfOutage) {
  LoginCache cache;
  std::ignore = cache.record("a", Access::kAllowed, kStart);
  Instant now = kStart;
  for (auto known = cache.look_up("a", now); known.access && now < kStart + 48h;
       known = cache.look_up("a", now += 30s)) {
    if (known.should_renew) {
      std::ignore = cache.record("a", fail("down"), now);
    }
  }
  EXPECT_EQ(now, kStart + 24h + 30s);
}

TEST(LoginCache, ManyAddressesShareOneRationAndRefusalsEvictNoGrant) {
  LoginCache cache;
  std::ignore = cache.record("a", Access::kAllowed, kStart);
  int charged = 0;
  for (int i = 0; i < 3000; ++i) {
    charged += cache.charge(std::to_string(i), kStart) ? 1 : 0;
    std::ignore = cache.record(std::to_string(i), Access::kUnauthenticated, kStart + 1s);
  }
  EXPECT_EQ(charged, LoginCache::kRateOfAll.burst);
  EXPECT_EQ(cache.look_up("a", kStart + 2s).access, Access::kAllowed);
}

}  // namespace
}  // namespace cpuwarden::test
