#include "agent/kube/reflector.h"

#include <sys/socket.h>
#include <unistd.h>

#include "agent/io/file.h"
#include "agent/kube/transport.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/node_store.h"
#include "tests/support/expect.h"
#include "tests/support/loopback.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

std::string pod(const std::string& name, int version) {
  return fmt::format(
      R"({{"metadata":{{"name":"{0}","uid":"{0}","resourceVersion":"{1}"}},"spec":{{"nodeName":"n"}}}})",
      name, version);
}

std::string event(const std::string& type, const std::string& object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

std::string page(const std::string& items, int version, const std::string& next = "") {
  return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                     version, next, items);
}

// Plays the server by hand on loopback, for the faults that a real one won't produce on demand.
class Reflecting : public testing::Test {
 protected:
  void turn() {
    transport.pump(1ms);
    reflector.step(now);
  }

  bool until(const std::function<bool()>& condition) {
    return eventually([&] { return turn(), condition(); }, 10s);
  }

  // Waits for the next request, and returns its first line.
  std::string request() {
    std::string text;
    EXPECT_TRUE(until([&] {
      UniqueFd accepted(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK));
      return accepted && (peer = std::move(accepted), true);
    }));
    until([&] {
      std::array<char, 2048> buffer{};
      text.append(buffer.data(),
                  std::max<ssize_t>(0, read(peer.get(), buffer.data(), buffer.size())));
      return text.contains("\r\n\r\n");
    });
    return text.substr(0, text.find('\r'));
  }

  void send(const std::string& text) const { must(write_all(peer, "the socket", text)); }
  void begin(int status = 200, const std::string& headers = "") const {
    send(fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}\r\n", status, headers));
  }
  // If the clock jumped before the answer had arrived, the server would rightly count as stalled.
  void begin_watch() {
    begin();
    EXPECT_TRUE(until([&] { return reflector.is_watching(); }));
  }
  void reply(int status, const std::string& body, const std::string& headers = "") {
    begin(status, headers);
    send(body);
    peer = {};
  }

  void sync() {
    request();
    reply(200, page(pod("a", 5), 10));
    EXPECT_TRUE(mentions(request(), "resourceVersion=10"));
  }

  bool holds(const std::set<std::string>& wanted) {
    return until([&] {
      Objects all;
      must(store.add_to(all));
      std::set<std::string> names;
      for (const auto& [uid, one] : all.pods) {
        names.insert(uid);
      }
      return names == wanted;
    });
  }

  bool fails_with(const std::string& part) {
    return until([&] {
      return reflector.status().state == SourceState::kError &&
             reflector.status().detail.contains(part);
    });
  }

  std::string request_after_back_off() {
    now += 31s;
    return request();
  }

  UniqueFd listener = listen_on_loopback();
  UniqueFd peer;
  Transport transport{{.server = fmt::format("http://127.0.0.1:{}", port_of(listener))}};
  NodeStore store{"n"};
  Reflector reflector{pods_on("n"), transport, store, FirstList::kCached};
  Instant now{1h};
};

TEST_F(Reflecting, TheFirstListIsFromTheCacheAndConfirmsNothing) {
  EXPECT_TRUE(mentions(request(), "&resourceVersion=0 "));
  reply(200, page(pod("a", 5), 10));
  EXPECT_TRUE(mentions(request(), "watch=true"));
  EXPECT_LT(reflector.older_confirmation({}), now);
  reflector.confirm(now);
  EXPECT_FALSE(mentions(request(), "resourceVersion"));
  reply(200, page("", 11));
  EXPECT_TRUE(holds({}));
  EXPECT_EQ(reflector.older_confirmation({}), now);
}

TEST_F(Reflecting, AListCountsOnlyOnceItsLastPageHasCome) {
  EXPECT_TRUE(mentions(request(), "/api/v1/pods?limit=500&fieldSelector=spec.nodeName%3Dn&"));
  reply(200, page(pod("a", 1), 10, "x/y"));
  EXPECT_TRUE(mentions(request(), "%3Dn&continue=x%2Fy "));
  reply(200, page("", 10, "z"));
  request();
  EXPECT_TRUE(holds({}));
  EXPECT_EQ(reflector.status().state, SourceState::kError);
  reply(200, page(pod("b", 2), 10));
  EXPECT_TRUE(holds({"a", "b"}));
  EXPECT_EQ(reflector.status().state, SourceState::kOk);
}

TEST_F(Reflecting, AnExpiredPageStartsTheListOver) {
  request();
  reply(200, page(pod("a", 1), 10, "x"));
  request();
  reply(410, "{}");
  ASSERT_TRUE(fails_with("410"));
  EXPECT_FALSE(request_after_back_off().contains("continue"));
  reply(200, page(pod("b", 2), 20));
  EXPECT_TRUE(holds({"b"}));
}

TEST_F(Reflecting, EventsMaySpanChunksAndAWatchResumesFromItsBookmark) {
  sync();
  begin_watch();
  const std::string events = event("ADDED", pod("b", 11)) + event("DELETED", pod("a", 12));
  send(events.substr(0, events.size() - 20));
  EXPECT_TRUE(holds({"a", "b"}));
  send(events.substr(events.size() - 20) +
       event("BOOKMARK", R"({"metadata":{"resourceVersion":"40"}})"));
  EXPECT_TRUE(holds({"b"}));
  now += 5s;
  peer = {};
  EXPECT_TRUE(mentions(request(), "resourceVersion=40"));
  EXPECT_EQ(reflector.status().state, SourceState::kOk);
}

TEST_F(Reflecting, GoneInEitherFormRelistsAndDropsWhatIsMissing) {
  sync();
  reply(410, R"({"message":"too old"})");
  ASSERT_TRUE(fails_with("too old"));
  EXPECT_FALSE(request_after_back_off().contains("watch"));
  reply(200, page(pod("b", 15), 20));
  EXPECT_TRUE(holds({"b"}));
  request();
  reply(200, event("ERROR", R"({"code":410,"message":"expired"})"));
  ASSERT_TRUE(fails_with("expired"));
  EXPECT_FALSE(request_after_back_off().contains("watch"));
}

TEST_F(Reflecting, ThrottlingIsWaitedOutAndNeedsNoList) {
  sync();
  reply(429, "slow down", "Retry-After: 45\r\n");
  ASSERT_TRUE(fails_with("429"));
  now += 44s;
  for (int i = 0; i < 20; ++i) {
    turn();
  }
  EXPECT_FALSE(UniqueFd(accept(listener.get(), nullptr, nullptr)));
  now += 1s;
  EXPECT_TRUE(mentions(request(), "watch=true"));
}

TEST_F(Reflecting, AStreamCutMidEventResumesAndIsTrustedOnlyOnceCaughtUp) {
  sync();
  reply(200, event("ADDED", pod("b", 11)) + R"({"type":"ADD)");
  ASSERT_TRUE(fails_with("cut"));
  EXPECT_TRUE(mentions(request_after_back_off(), "resourceVersion=11"));
  begin_watch();
  send(event("ADDED", pod("c", 12)));
  ASSERT_TRUE(holds({"a", "b", "c"}));
  EXPECT_EQ(reflector.status().state, SourceState::kError);
  now += Reflector::kCatchUp;
  turn();
  EXPECT_EQ(reflector.status().state, SourceState::kOk);
}

TEST_F(Reflecting, AQuietWatchIsNoErrorButAStalledServerIs) {
  sync();
  begin_watch();
  send(event("ADDED", pod("b", 11)));
  ASSERT_TRUE(holds({"a", "b"}));
  now += Reflector::kWatchAgainAfter;
  EXPECT_TRUE(mentions(request(), "resourceVersion=11"));
  EXPECT_EQ(reflector.status().state, SourceState::kOk);
  now += Reflector::kAnswerLimit + 1s;
  EXPECT_TRUE(fails_with("does not answer"));
}

TEST_F(Reflecting, ALongSilenceEndsInAList) {
  sync();
  begin_watch();
  send(event("ADDED", pod("b", 11)));
  ASSERT_TRUE(holds({"a", "b"}));
  now += Reflector::kListAgainAfter;
  EXPECT_FALSE(request().contains("watch"));
  EXPECT_EQ(reflector.status().state, SourceState::kOk);
}

TEST_F(Reflecting, ConfirmingListsAgainAndNoticesAStall) {
  sync();
  begin_watch();
  reflector.confirm(now += 1s);
  EXPECT_FALSE(request().contains("watch"));
  EXPECT_LT(reflector.older_confirmation({}), now);
  reply(200, page(pod("a", 5), 10));
  request();
  EXPECT_EQ(reflector.older_confirmation({}), now);
  EXPECT_EQ(reflector.status(), SourceStatus::ok());

  reflector.confirm(now += 1s);
  request();
  now += 31s;
  EXPECT_TRUE(fails_with("does not answer"));
}

TEST_F(Reflecting, AWatchThatMissedChangesIsReplacedByListsUntilItDelivers) {
  sync();
  begin_watch();
  now += Reflector::kListSelectionAgainAfter;
  EXPECT_FALSE(request().contains("watch"));
  reply(200, page(pod("b", 15), 20));
  request();
  begin_watch();
  EXPECT_TRUE(mentions(reflector.status().detail, "the watch of pods missed changes"));
  now += Reflector::kPollInterval;
  EXPECT_FALSE(request().contains("watch"));
  reply(200, page(pod("b", 15), 20));
  request();
  begin_watch();
  send(event("ADDED", pod("c", 21)));
  ASSERT_TRUE(holds({"b", "c"}));
  now += Reflector::kPollInterval;
  turn();
  EXPECT_EQ(reflector.status(), SourceStatus::ok());
}

TEST_F(Reflecting, AWatchThatSendsABookmarkAndClosesIsBackedOff) {
  sync();
  now += 7ms;
  reply(200, event("BOOKMARK", R"({"metadata":{"resourceVersion":"40"}})"));
  ASSERT_TRUE(fails_with("ends each watch at once"));
  for (int i = 0; i < 20; ++i) {
    turn();
  }
  EXPECT_FALSE(UniqueFd(accept(listener.get(), nullptr, nullptr)));
  EXPECT_TRUE(mentions(request_after_back_off(), "resourceVersion=40"));
}

TEST(Backoff, DoublesWithJitterUpToItsCapAndIsForgotten) {
  Backoff backoff;
  const Instant now(1h);
  std::set<Duration> capped;
  for (Duration least = 800ms; capped.size() < 5; least = std::min<Duration>(2 * least, 15s)) {
    const Duration delay = backoff.fail(now) - now;
    ASSERT_GE(delay, least);
    ASSERT_LE(delay, 2 * least);
    ASSERT_TRUE(least < 15s || capped.insert(delay).second);
  }
  EXPECT_LE(backoff.fail(now + 2min), now + 2min + 1600ms);
}

}  // namespace
}  // namespace cpuwarden::test
