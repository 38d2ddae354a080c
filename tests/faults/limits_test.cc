// Input past each limit of docs/reliability.md is refused by name, within a cap on memory and on
// CPU time that reading it whole would break.
#include <filesystem>

#include "agent/io/json_writer.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const std::string kCpuCheckpoint = "var/lib/kubelet/cpu_manager_state";

std::string repeated(std::string_view part, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) {
    text += part;
  }
  return text;
}

class Limits : public testing::Test {
 protected:
  [[nodiscard]] Finished check(const Arguments& flags = {}) const {
    const Arguments capped = {"prlimit", fmt::format("--data={}", 256 * kMebibyte), "--cpu=30"};
    return run(capped + Arguments{cpuwarden_binary(), "check", "--grace", "0"} + node.flags() +
               flags);
  }

  void expect_refusal(const Arguments& flags, std::string_view cause) const {
    const Finished finished = check(flags);
    EXPECT_LE(finished.status, 2) << cause;
    EXPECT_TRUE(mentions(finished.err, cause));
  }

  void expect_everywhere(const std::string& text, std::string_view cause) const {
    const std::string path = node.write("input", text);
    for (const char* flag : {"--objects", "--kubeconfig", "--kubelet.config", "--ignore-file"}) {
      const bool is_too_long = flag == std::string_view("--ignore-file") && text.size() > kMebibyte;
      expect_refusal({flag, path}, is_too_long ? "over the limit of 1 MiB" : cause);
    }
  }

  // It has no blocks, so it costs no disk.
  std::string write_sparse(const std::string& name, std::size_t mebibytes) const {
    std::filesystem::resize_file(node.write(name, ""), (mebibytes * kMebibyte) + 1);
    return node.path(name);
  }

  void write_checkpoint(int pods, std::string_view cpus) const {
    JsonObject entries;
    for (int pod = 0; pod < pods; ++pod) {
      entries.object(uid_of(std::to_string(pod)), JsonObject().text("app", cpus));
    }
    node.write(kCpuCheckpoint, JsonObject()
                                   .text("policyName", "static")
                                   .text("defaultCpuSet", "0-6")
                                   .object("entries", entries)
                                   .str());
  }

  NodeFiles node;
};

TEST_F(Limits, TheSizeOfEachFile) {
  for (const auto& [flag, mebibytes] : std::map<std::string, int>{{"--objects", 512},
                                                                  {"--kubeconfig", 16},
                                                                  {"--kubelet.config", 16},
                                                                  {"--ignore-file", 1}}) {
    expect_refusal({flag, write_sparse("input", mebibytes)},
                   fmt::format("input is over the limit of {} MiB", mebibytes));
  }
  for (const auto& [name, mebibytes] : std::map<std::string, int>{
           {kCpuCheckpoint, 4},
           {"var/lib/kubelet/memory_manager_state", 4},
           {"var/lib/kubelet/device-plugins/kubelet_internal_checkpoint", 16},
           {"state/journal.jsonl", 16},
           {NodeFiles::cpufreq(1), 1}}) {
    expect_refusal(kCorrecting, fmt::format("{} is over the limit of {} MiB",
                                            write_sparse(name, mebibytes), mebibytes));
    node.remove(name);
  }
}

TEST_F(Limits, Nesting) {
  const char* cause = "nested deeper than the limit of 100 levels";
  expect_everywhere(repeated("- ", 5'000'000), cause);
  expect_everywhere(repeated(R"({"a":)", 1'000'000) + "1" + repeated("}", 1'000'000), cause);
  node.write(kCpuCheckpoint, repeated("[", 1'000'000) + repeated("]", 1'000'000));
  expect_refusal({}, cause);
}

TEST_F(Limits, BracketsThatNeverClose) {
  expect_everywhere(repeated("[", 15'000'000), "nested deeper than the limit");
  expect_everywhere("[" + repeated("*a ", 5'000'000), "is not defined before this alias");
  for (const std::string& text :
       {"[" + repeated("a,", 3'000'000), R"({"items":[)" + repeated("{},", 2'000'000)}) {
    expect_everywhere(text, "did not find expected node content");
  }
}

TEST_F(Limits, Aliases) {
  std::string text = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 40; ++level) {
    text +=
        fmt::format("a{0}: &a{0} [{1}x]\n", level, repeated(fmt::format("*a{}, ", level - 1), 9));
  }
  expect_everywhere(text, "aliases expand past the limit of 32 MiB");
}

TEST_F(Limits, Documents) {
  for (const char* document : {"{}", "--- 1\n"}) {
    expect_refusal({"--objects", node.write("input", repeated(document, 2'000'000))},
                   "more than the limit of 500000 documents");
  }
}

TEST_F(Limits, EntriesOfACheckpoint) {
  write_checkpoint(8193, "0-8191");
  expect_refusal({}, "more than the limit of 8192 entries");
}

TEST_F(Limits, TheWorstCheckpointWithinThemIsAudited) {
  write_checkpoint(8192, "7");
  const Finished finished = check();
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_TRUE(finished.out.contains("core_conflict"));
}

TEST_F(Limits, TooLittleMemoryIsNamedAsTheCause) {
  expect_refusal({"--objects", write_sparse("input", 400)}, "memory");
  expect_refusal(
      {"--objects", node.write("input", R"({"a":[)" + repeated("1,", 20'000'000) + "1]}")},
      "memory");
}

}  // namespace
}  // namespace cpuwarden::test
