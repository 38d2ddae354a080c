#include <filesystem>

#include "agent/io/json_writer.h"
#include "agent/sources/kubelet/checkpoint_watch.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/log_names.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

Result<Names> names_in_logs(const HostPaths& paths) {
  Names names;
  const Status read = read_log_names(paths, "/var/log/pods", names);
  return read ? Result<Names>(names) : propagate(read);
}

TEST(Names, ThatNoLogShowsAreKeptOnlyWhileTheirBearersHaveLeftATrace) {
  const NodeFiles node;
  node.name("du");
  Snapshot snapshot;
  snapshot.names = {.pods = {{"gone", {}}, {"leaked", {}}, {"intruder", {}}, {uid_of("du"), {}}},
                    .containers = {{"aa", "exited"}, {"bb", "rotated"}}};
  snapshot.cgroups[uid_of("du")].containers["bb11"] = {};
  snapshot.lifetimes.pods["leaked"] = {};
  snapshot.intrusions = {{.account = {.pod_uid = "intruder"}}};
  read_names(HostPaths::under(node.root()), snapshot);
  EXPECT_EQ(snapshot.names.pods.size(), 3U);
  EXPECT_FALSE(snapshot.names.pods.contains("gone"));
  EXPECT_EQ(snapshot.names.pod(uid_of("du")).str(), "default/du");
  EXPECT_EQ(snapshot.names.containers,
            (std::map<std::string, std::string>{{"bb11", "rotated"}, {id_of("du"), "app"}}));
}

TEST(CpuCheckpoint, ReadsV2InBothSpellings) {
  for (const char* key : {"defaultCpuSet", "defaultCPUSet"}) {
    const CpuLedger ledger = must(parse_cpu_checkpoint(fmt::format(
        R"({{"policyName":"static","{}":"0,3-7","entries":{{"u":{{"app":"1-2"}}}}}})", key)));
    EXPECT_EQ(ledger.default_set, cpus("0,3-7"));
    EXPECT_EQ(ledger.pods.at("u").containers.at("app"), cpus("1-2"));
  }
}

TEST(CpuCheckpoint, ReadsPodEntriesOfV3AndTrustsOnlyTheDataOfV4) {
  const std::string v3 =
      R"({"policyName":"static","defaultCpuSet":"0-1","entries":{"u":{"app":"2"}},
                             "podEntries":{"u":{"cpuSet":"2-5"}}})";
  EXPECT_EQ(must(parse_cpu_checkpoint(v3)).assigned(), cpus("2-5"));
  const auto v4 =
      JsonObject().text("policyName", "static").text("defaultCpuSet", "0-7").text("data", v3);
  EXPECT_EQ(must(parse_cpu_checkpoint(v4.str())).default_set, cpus("0-1"));
}

TEST(CpuCheckpoint, MalformedIsNeverEmpty) {
  for (const char* text :
       {"", "{}", "[]", R"({"policyName":"static","defa)", R"({"policyName":"static"})",
        R"({"policyName":"static","defaultCpuSet":"x"})",
        R"({"policyName":"static","defaultCpuSet":"0","entries":[]})",
        R"({"policyName":"static","defaultCpuSet":"0","entries":{"id":"1"}})",
        R"({"policyName":"static","defaultCpuSet":"0","data":"{"})"}) {
    EXPECT_FALSE(parse_cpu_checkpoint(text)) << text;
  }
}

TEST(CheckpointWatch, SeesARenameAndNoOtherFile) {
  NodeFiles node;
  CheckpointWatch watch(node.path("var/lib/kubelet"));
  node.write("var/lib/kubelet/other", "");
  EXPECT_FALSE(watch.take_change());
  node.assign("dpdk", {2});
  EXPECT_TRUE(watch.take_change());
  EXPECT_FALSE(watch.take_change());
}

TEST(LogNames, ComeFromFolderAndLinkNamesEvenWhenCut) {
  const NodeFiles node;
  node.name("web-1", "side-car");
  node.name("long", "app", id_of("long").substr(0, 20));
  node.write("var/log/containers/junk.log", "");
  const Names names = must(names_in_logs(HostPaths::under(node.root())));
  EXPECT_EQ(names.pod(uid_of("web-1")).str(), "default/web-1");
  EXPECT_EQ(names.container(id_of("web-1", "side-car")), "side-car");
  EXPECT_EQ(names.container(id_of("long")), "app");
  EXPECT_EQ(names.container(id_of("web-1", "sandbox")), "");
}

TEST(LogNames, ComeFromTheLinksAloneWhereTheLogsAreNotMounted) {
  const Scratch node;
  const HostPaths paths = HostPaths::under(node.root());
  EXPECT_FALSE(names_in_logs(paths));
  node.write("var/log/containers/junk.log", "");
  std::filesystem::create_symlink(
      "/var/log/pods/ran_du_" + uid_of("du") + "/l1/0.log",
      node.path("var/log/containers/du_ran_l1-" + id_of("du") + ".log"));
  const Names names = must(names_in_logs(paths));
  EXPECT_EQ(names.pods, (std::map<std::string, PodName>{{uid_of("du"), {"ran", "du"}}}));
  EXPECT_EQ(names.container(id_of("du")), "l1");
}

}  // namespace
}  // namespace cpuwarden::test
