// Seeded histories for the correctors of cpusets, quotas, addresses and masks.
#include <future>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "tests/simulation/repairs/repair_judge.h"
#include "tests/simulation/repairs/repairing_agent.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

using RepairTally = std::map<std::string, std::uint64_t>;

constexpr std::uint64_t kRepairHistories = 2000;
constexpr std::uint64_t kMostHistoriesToAWrongWrite = 10'000;

struct Killed : std::exception {};

class RepairHistory {
 public:
  RepairHistory(const RepairFiles& files, std::uint64_t seed, RepairFlaw flaw, RepairTally& tally)
      : flaw_(flaw), tally_(tally), world_(files, seed, flaw), judge_(world_, tally) {
    world_.on_change = [this] { agent_->world_changed(); };
  }

  [[nodiscard]] const std::string& trace() const { return world_.trace; }

  void play() {
    world_.start_pod(true, false);
    world_.start_pod(false, false);
    if (world_.random.one_in(20)) {
      world_.start_fight();
    }
    for (int i = 0; i < 8; ++i) {
      world_.after(world_.random.up_to(70s), [this] { world_.disturb(); });
    }
    start_agent();
    run_for(world_.contested_file.empty() ? 100s : 240s);
    const bool may_write = !world_.hides_settings && !world_.has_bad_checksum;
    if (!world_.contested_file.empty()) {
      judge_fight();
    } else if (may_write && world_.random.one_in(4)) {
      is_calm_ = true;
      agent_->end_the_watchs_silence();
      run_for(65s);
      judge_.expect_all_repaired();
      world_.end_pinned_pods();
      run_for(20s);
      judge_.expect_masks_given_back();
    }
    agent_.reset();
    judge_.revert_and_compare();
  }

 private:
  void start_agent() {
    agent_.reset();
    if (flaw_ == RepairFlaw::kLosesTheJournal) {
      world_.files.remove("state");
    }
    agent_.emplace(world_, flaw_,
                   RepairingAgent::Hooks{
                       .before_reread = [this] { before_reread(); },
                       .after_reread = [this] { after_reread(); },
                       .reported = [this](const Audit& audit) { reported(audit); },
                       .corrected =
                           [this](const Correction& made) {
                             ++tally_[fmt::format("{} {}", made.action, name_of(made.outcome))];
                           }});
  }

  // The journal has just been synced, or a write has just been made.
  void before_reread() {
    judge_.judge_writes();
    if (is_calm_ || !world_.contested_file.empty() || has_changed_late_) {
      return;
    }
    const int event = world_.random.below(24);
    if (event == 0) {
      throw Killed();
    }
    if (event == 1) {
      world_.reuse_leaked_address();
    } else if (event < 5) {
      world_.disturb();
    }
    agent_->world_changed();
  }

  void after_reread() {
    if (!is_calm_ && world_.contested_file.empty() && !has_changed_late_ &&
        world_.random.one_in(20)) {
      has_changed_late_ = true;
      judge_.excuse_present_ledger();
      world_.start_pod(true, true);
      agent_->world_changed();
    }
  }

  void reported(const Audit& audit) {
    for (const Finding& finding : audit.findings) {
      named_the_writer_ = named_the_writer_ || (finding.kind == Kind::kCorrectionContested &&
                                                finding.writer == "repinner");
    }
  }

  // The lines that say how a write ended are not synced, and come after it.
  void lose_unsynced_lines() const {
    const std::string path = world_.files.path("state/journal.jsonl");
    const std::string text = read_file(path).value_or("");
    if (const std::size_t last = text.rfind(R"("op":"write")"); last != std::string::npos) {
      write_text(path, text.substr(0, text.find('\n', last) + 1));
    }
  }

  void step_agent() {
    const std::size_t logged = world_.trace.size();
    has_changed_late_ = false;
    try {
      agent_->step();
    } catch (const Killed&) {
      judge_.end_step(true);
      ++tally_["kills between the journal and the next read"];
      start_agent();
      return;
    }
    judge_.end_step(false);
    const bool has_written = world_.trace.find("agent: ", logged) != std::string::npos;
    if (has_written && !is_calm_ && world_.contested_file.empty() && world_.random.one_in(12)) {
      agent_.reset();
      lose_unsynced_lines();
      ++tally_["kills between a write and its record"];
      start_agent();
    } else if (has_written && flaw_ == RepairFlaw::kForgetsItsWrites) {
      start_agent();
    }
  }

  void run_for(Duration time) {
    for (const Instant end = world_.now + time; std::min(world_.next(), agent_->next()) < end;) {
      const bool is_worlds_turn = world_.next() <= agent_->next();
      world_.now = std::max(world_.now, std::min(world_.next(), agent_->next()));
      is_worlds_turn ? world_.step() : step_agent();
    }
  }

  void judge_fight() {
    if (judge_.writes_in_the_fight > 3) {
      throw WrongRepair("it kept fighting");
    }
    tally_["fights reported"] += named_the_writer_ ? 1 : 0;
  }

  RepairFlaw flaw_;
  RepairTally& tally_;
  RepairWorld world_;
  RepairJudge judge_;
  std::optional<RepairingAgent> agent_;
  bool is_calm_ = false;
  bool has_changed_late_ = false;
  bool named_the_writer_ = false;
};

// Every `stride`th seed. Returns the first failure, with its trace.
std::string play_repairs(std::uint64_t first, std::uint64_t end, unsigned stride, RepairFlaw flaw,
                         RepairTally& tally) {
  const RepairFiles files;
  for (std::uint64_t seed = first; seed < end; seed += stride) {
    RepairHistory history(files, seed, flaw, tally);
    try {
      history.play();
    } catch (const std::exception& wrong) {
      return fmt::format("{}\nReplay with FIRST_SEED={} HISTORIES=1\n{}", wrong.what(), seed,
                         history.trace());
    }
  }
  return {};
}

class RepairSimulation : public testing::TestWithParam<std::pair<RepairFlaw, const char*>> {
 protected:
  static void SetUpTestSuite() {
    if (may_write("/dev/shm")) {        // where the journal's syncs cost nothing
      setenv("TMPDIR", "/dev/shm", 1);  // NOLINT(concurrency-mt-unsafe): no thread has started
    }
  }
};

TEST_F(RepairSimulation, NoHistoryHasAWrongWrite) {
  const auto first = parse_number<std::uint64_t>(environment("FIRST_SEED")).value_or(0);
  const auto count =
      parse_number<std::uint64_t>(environment("HISTORIES")).value_or(kRepairHistories);
  std::array<RepairTally, 2> tallies;
  auto odd = std::async(std::launch::async, play_repairs, first + 1, first + count, 2,
                        RepairFlaw::kNone, std::ref(tallies[1]));
  EXPECT_EQ(play_repairs(first, first + count, 2, RepairFlaw::kNone, tallies[0]), "");
  EXPECT_EQ(odd.get(), "");
  for (const char* what :
       {"cpusets applied", "cpusets not_needed", "cpusets written again after a late change",
        "cpu-quota applied", "addresses applied", "addresses busy", "addresses not_needed",
        "masks narrowed", "masks given back", "fights reported",
        "kills between the journal and the next read", "kills between a write and its record",
        "writes reverted", "writes left alone by revert"}) {
    const std::uint64_t times = tallies[0][what] + tallies[1][what];
    fmt::print("{:>9} {}\n", times, what);
    EXPECT_TRUE(count < kRepairHistories || times > 0) << "no history had " << what;
  }
}

TEST_P(RepairSimulation, AMissingGuardIsCaught) {
  RepairTally tally;
  const std::string failure =
      play_repairs(0, kMostHistoriesToAWrongWrite, 1, GetParam().first, tally);
  EXPECT_TRUE(failure.starts_with(GetParam().second)) << failure;
}

INSTANTIATE_TEST_SUITE_P(
    Each, RepairSimulation,
    testing::ValuesIn(std::to_array<std::pair<RepairFlaw, const char*>>({
        {RepairFlaw::kSkipsTheReadBeforeAWrite, "it let host work onto a pinned CPU"},
        {RepairFlaw::kSkipsTheReadAfterAWrite, "it left a cpuset that the ledger no longer gives"},
        {RepairFlaw::kGuessesSettings, "it wrote on unknown settings"},
        {RepairFlaw::kOverlooksABadChecksum, "it trusted a damaged ledger"},
        {RepairFlaw::kOverlooksASecondOwner, "it chose between two owners"},
        {RepairFlaw::kOverlooksAResize, "it wrote a quota that is not in force"},
        {RepairFlaw::kOverlooksANeighbour, "it wrote a neighbour's quota"},
        {RepairFlaw::kTrustsASilentWatch, "it wrote a quota that is not in force"},
        {RepairFlaw::kOverlooksAStartingPod, "it released an address that is in use"},
        {RepairFlaw::kOverlooksAnotherRuntime, "it released an address that is in use"},
        {RepairFlaw::kTakesAnotherLock, "it did not wait for host-local"},
        {RepairFlaw::kOverlooksATuner, "it fought a tuner"},
        {RepairFlaw::kOverlooksAPodsDevice, "it moved a pod's own interrupt"},
        {RepairFlaw::kOverlooksAManagedInterrupt, "it moved a managed interrupt"},
        {RepairFlaw::kForgetsItsWrites, "it kept fighting"},
        {RepairFlaw::kLosesTheJournal, "revert did not undo a write"},
    })));

}  // namespace
}  // namespace cpuwarden::test
