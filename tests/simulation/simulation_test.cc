#include <future>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"
#include "tests/simulation/history.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

constexpr std::uint64_t kHistories = 1500;
constexpr std::uint64_t kMostHistoriesToAFlaw = 10'000;

struct Verdict {
  std::vector<std::string> failures;
  Tally tally;
};

// Every `stride`th seed, up to the first that fails.
Verdict play_seeds(std::uint64_t first, std::uint64_t end, unsigned stride, Flaw flaw) {
  const NodeFiles files(kCpuCount);
  Verdict verdict;
  for (std::uint64_t seed = first; seed < end && verdict.failures.empty(); seed += stride) {
    if (const auto failure = play_history(seed, flaw, files, verdict.tally)) {
      verdict.failures.push_back(*failure);
    }
  }
  return verdict;
}

class Simulation : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (may_write("/dev/shm")) {        // where the journal's syncs cost nothing
      setenv("TMPDIR", "/dev/shm", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started
    }
  }

  static std::string first_failure(Flaw flaw) {
    return join(play_seeds(0, kMostHistoriesToAFlaw, 1, flaw).failures, "");
  }
};

TEST_F(Simulation, NoHistoryBreaksAnInvariant) {
  const auto first = parse_number<std::uint64_t>(environment("FIRST_SEED")).value_or(0);
  const auto count = parse_number<std::uint64_t>(environment("HISTORIES")).value_or(kHistories);
  const unsigned threads = std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::future<Verdict>> shares(threads);
  for (unsigned i = 0; i < threads; ++i) {
    shares[i] =
        std::async(std::launch::async, play_seeds, first + i, first + count, threads, Flaw::kNone);
  }
  Tally total;
  for (auto& share : shares) {
    const Verdict verdict = share.get();
    for (const std::string& failure : verdict.failures) {
      ADD_FAILURE() << failure;
    }
    for (const auto& [what, times] : verdict.tally) {
      total[what] += times;
    }
  }
  for (const char* what :
       {"healthy histories", "audits", "EPP raised", "EPP lowered", "leaks reported",
        "workloads repaired", "patches in conflict", "findings carried over a restart",
        "histories with unknown settings", "histories with a renamed profile"}) {
    fmt::print("{:>9} {}\n", total[what], what);
    EXPECT_TRUE(count < kHistories || total[what] > 0) << "no history had " << what;
  }
}

TEST_F(Simulation, NoHistoryOfAnotherOwnerBreaksAnInvariant) {
  const auto count =
      parse_number<std::uint64_t>(environment("HISTORIES")).value_or(kHistories) / 10;
  for (const Keeper keeper : {Keeper::kDraDriver, Keeper::kNriPolicy, Keeper::kKoordinator}) {
    const std::uint64_t first = std::to_underlying(keeper) * kSeedsOfAKeeper;
    Verdict verdict = play_seeds(first, first + count, 1, Flaw::kNone);
    EXPECT_EQ(join(verdict.failures, ""), "");
    for (const char* what : {"healthy histories", "EPP raised", "EPP lowered", "leaks reported"}) {
      EXPECT_TRUE(count < kHistories / 10 || verdict.tally[what] > 0)
          << "no history from " << first << " had " << what;
    }
  }
}

TEST_F(Simulation, AWriteOnAnOldCheckpointIsCaught) {
  EXPECT_TRUE(mentions(first_failure(Flaw::kWritesOnAnOldCheckpoint), "it lowered live pinned"));
}

TEST_F(Simulation, AWriteWithoutALastReadOfTheCheckpointIsCaught) {
  EXPECT_TRUE(mentions(first_failure(Flaw::kSkipsTheLastRead), "it lowered live pinned"));
}

TEST_F(Simulation, AWriteOnGuessedSettingsIsCaught) {
  EXPECT_TRUE(mentions(first_failure(Flaw::kGuessesSettings), "it wrote on unknown settings"));
}

TEST_F(Simulation, TrustingTheCheckpointOverTheKernelIsCaught) {
  const std::string failure = first_failure(Flaw::kOverlooksWhereTasksRun);
  EXPECT_TRUE(failure.starts_with("it lowered live") || failure.starts_with("it took a live id"))
      << failure;
}

TEST_F(Simulation, AnUnconditionalPatchIsCaught) {
  EXPECT_TRUE(mentions(first_failure(Flaw::kPatchesAnyVersion), "it took a live id"));
}

TEST_F(Simulation, TrustInASilentWatchIsCaught) {
  EXPECT_TRUE(mentions(first_failure(Flaw::kTrustsASilentWatch), "a false alarm"));
}

TEST_F(Simulation, ALateReportIsCaughtAndItsSeedReplaysIt) {
  const std::string failure = first_failure(Flaw::kDoublesTheGrace);
  ASSERT_TRUE(mentions(failure, "a leak is overdue"));
  const std::uint64_t seed = std::stoull(failure.substr(failure.find("FIRST_SEED=") + 11));
  EXPECT_EQ(play_seeds(seed, seed + 1, 1, Flaw::kDoublesTheGrace).failures, std::vector{failure});
}

}  // namespace
}  // namespace cpuwarden::test
