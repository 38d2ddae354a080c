#include "agent/correct/journal.h"
#include "agent/correct/revert.h"
#include "tests/support/expect.h"
#include "tests/support/saved_findings.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

using Values = std::set<std::string>;

const JournalKey kCpu2{"epp", "2"};

class State : public testing::Test {
 protected:
  Journal open(const std::string& boot = "boot-1") {
    return must(Journal::open(folder.root(), boot));
  }
  static void write(Journal& journal, const std::string& from, const std::string& to) {
    must(journal.announce("epp", {{.target = "2", .from = from, .to = to}}, {}));
    journal.confirm(kCpu2, to);
  }

  Scratch folder;
};

TEST_F(State, AJournalOfVersion1Opens) {
  folder.write("journal.jsonl", read_text(fixture("state/journal-v1.jsonl")));
  const auto entries = open().entries();
  ASSERT_EQ(entries.size(), 1U);
  EXPECT_EQ(entries.at(kCpu2).original, "balance_performance");
  EXPECT_EQ(entries.at(kCpu2).ours,
            (Values{"performance", "power"}));  // the last write may not have landed
}

TEST_F(State, TheOriginalIsWhatStoodBeforeOurUnbrokenRun) {
  {
    Journal journal = open();
    write(journal, "128", "performance");
    write(journal, "performance", "power");
  }
  Journal journal = open();
  EXPECT_EQ(journal.entries().at(kCpu2).original, "128");
  write(journal, "balance_power", "power");
  EXPECT_EQ(journal.entries().at(kCpu2).original, "balance_power");
}

TEST_F(State, ALineCutByACrashIsDropped) {
  folder.write("journal.jsonl", read_text(fixture("state/journal-v1.jsonl")) + R"({"op":"wri)");
  {
    Journal journal = open();
    write(journal, "power", "balance_power");
  }
  EXPECT_EQ(open().entries().at(kCpu2).ours, Values{"balance_power"});
}

TEST_F(State, ALongJournalIsCompactedWithoutLoss) {
  std::string text = read_text(fixture("state/journal-v1.jsonl"));
  while (text.size() < 5 * kMebibyte) {
    text += R"({"op":"release","boot":"boot-0","cpu":1})"
            "\n";
  }
  folder.write("journal.jsonl", text);
  open().release({"epp", "7"});
  EXPECT_LT(folder.read("journal.jsonl").size(), 1000U);
  EXPECT_EQ(open().entries().at(kCpu2).original, "balance_performance");
  EXPECT_EQ(open().entries().at(kCpu2).ours, (Values{"performance", "power"}));
}

TEST_F(State, ALaterFormatIsRefused) {
  folder.write("journal.jsonl", "{\"version\":3}\n");
  EXPECT_TRUE(mentions(error_of(Journal::open(folder.root(), "boot-1")), "later cpuwarden"));
}

TEST_F(State, FindingsOfVersion1OpenWholeAndOnlyInTheirBoot) {
  const std::string sample = read_text(fixture("state/findings-v1.json"));
  folder.write("findings.json", sample);
  EXPECT_TRUE(must(load_findings(folder.root(), "boot-2")).empty());
  const auto findings = must(load_findings(folder.root(), "boot-1"));
  EXPECT_EQ(rfc3339(findings.at(0).since), "2026-01-02T03:04:05Z");
  must(save_findings(folder.root(), "boot-1", findings));
  EXPECT_EQ(read_text(folder.path("findings.json")), sample);
}

TEST_F(State, ADamagedFileOfFindingsRestoresNone) {
  const std::string sample = read_text(fixture("state/findings-v1.json"));
  const std::string head = sample.substr(0, sample.rfind(']'));
  for (const std::string& text :
       {head, head + ",{}]}", head + ",7]}", sample + "x", std::string(1000, '[')}) {
    folder.write("findings.json", text);
    const Status read = read_saved_findings(folder.root(), "boot-1",
                                            [&](const Finding& /*one*/) { ADD_FAILURE() << text; });
    EXPECT_TRUE(mentions(error_of(read), "findings.json")) << text;
  }
}

TEST_F(State, ARecordWithNoBootIdCountsForThisBoot) {
  folder.write("journal.jsonl", R"({"version":1}
{"op":"write","boot":"","cpu":2,"old":"power","new":"performance"}
)");
  EXPECT_EQ(open().entries().at(kCpu2).original, "power");
}

TEST_F(State, ALostJournalStaysKnownAsLostUntilTheNextBoot) {
  {
    Journal journal = open();
    write(journal, "power", "performance");
  }
  folder.remove("journal.jsonl");
  {
    Journal journal = open();
    write(journal, "performance", "power");
  }
  EXPECT_TRUE(open().is_incomplete());
  EXPECT_FALSE(open("boot-2").is_incomplete());
}

TEST_F(State, AJournalOfVersion1BecomesVersion2AtItsFirstWriteAndLosesNothing) {
  const std::string sample = read_text(fixture("state/journal-v1.jsonl"));
  folder.write("journal.jsonl", sample);
  const JournalEntry before = open().entries().at(kCpu2);
  EXPECT_EQ(read_text(folder.path("journal.jsonl")), sample);
  must(open().announce("epp", {{.target = "5", .from = "power", .to = "performance"}}, {}));
  EXPECT_TRUE(folder.read("journal.jsonl").starts_with(R"({"version":2})"));
  EXPECT_FALSE(folder.read("journal.jsonl").contains(R"("cpu")"));
  EXPECT_EQ(open().entries().at(kCpu2), before);
}

TEST_F(State, AJournalOfVersion2Opens) {
  folder.write("journal.jsonl", read_text(fixture("state/journal-v2.jsonl")));
  EXPECT_EQ(open().entries(),
            (std::map<JournalKey, JournalEntry>{{kCpu2, {"balance_power", {"performance"}}}}));
}

TEST_F(State, AWriteOfAnUnknownCorrectorIsKeptAndRevertSaysSo) {
  must(open().announce("later", {{.target = "/a \"b\"\n", .from = "0-3", .to = "2"}}, {}));
  Journal journal = open();
  const Correction refused =
      revert_all({&journal}, HostPaths::under(folder.root()), {}).corrections.at(0);
  EXPECT_TRUE(refused.failed());
  EXPECT_TRUE(mentions(refused.describe(), "does not know it"));
  EXPECT_EQ(journal.entries().at({"later", "/a \"b\"\n"}).original, "0-3");
}

}  // namespace
}  // namespace cpuwarden::test
