// The real `top` and `explain`, against agents and against what is not one.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "agent/base/text.h"
#include "agent/client/diagnosis/near_names.h"
#include "agent/io/file.h"
#include "exporters/http/http_server.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

Finished ask(const std::string& address, const Arguments& command) {
  return run(Arguments{cpuwarden_binary()} + command + Arguments{"--agent", address});
}

// What the command says on standard error, if it fails as it should.
std::string complaint(const std::string& address, const Arguments& command = {"top"}) {
  const Finished finished = ask(address, command);
  return finished.status == 2 && finished.out.empty() ? finished.err : "it did not fail";
}

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

// Holds a loopback port. Once told what to say, it says so to every request.
class CannedServer {
 public:
  CannedServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(bind(socket_.get(), generic, size) + getsockname(socket_.get(), generic, &size), 0);
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }
  ~CannedServer() { shutdown(socket_.get(), SHUT_RDWR); }

  void say(int status, const std::string& body) {
    listen(socket_.get(), 1);
    thread_ = std::jthread([this, status, body] {
      while (const UniqueFd client{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        std::array<char, 4096> request{};
        std::ignore = read(client.get(), request.data(), request.size());
        std::ignore =
            write_all(client, "client",
                      fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n\r\n{}", status, body));
      }
    });
  }

  std::string url;

 private:
  UniqueFd socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

std::string complaint_about(int status, const std::string& body) {
  CannedServer server;
  server.say(status, body);
  return complaint(server.url);
}

class OnCall : public testing::Test {
 protected:
  OnCall() {
    node.pin("dpdk-0", {2, 3});
    agent = std::make_unique<Agent>(node.flags() + Arguments{"--bpf", "off", "--grace", "0"});
  }

  NodeFiles node;
  std::unique_ptr<Agent> agent;
};

TEST_F(OnCall, IntoAPipeTopPrintsOnePlainFrame) {
  const Finished top = ask(agent->address() + "/", {"top"});
  EXPECT_EQ(top.status, 0) << top.err;
  EXPECT_TRUE(mentions(top.out, "default/dpdk-0 app"));
  EXPECT_TRUE(mentions(top.out, "Load and intruders are unknown"));
  EXPECT_TRUE(is_plain(top.out));
}

TEST_F(OnCall, WithoutBpfExplainGivesNoAllClear) {
  const Finished text = ask(agent->address(), {"explain", "default/dpdk-0"});
  EXPECT_EQ(text.status, 0) << text.err;
  EXPECT_TRUE(mentions(text.out, "CPUs 2-3 to itself"));
  EXPECT_TRUE(mentions(text.out, "this is no all clear"));

  const Document json = must(Document::parse(
      ask(agent->address(), {"explain", "default/dpdk-0", "--output", "json"}).out));
  EXPECT_EQ(json["verdict"].text(), "unknown");
  EXPECT_TRUE(mentions(json["aspects"]["intruders"]["summary"].text(), "--bpf off"));
  EXPECT_EQ(json["measurements"]["exclusive_cpus"].text(), "2-3");
}

TEST_F(OnCall, AWrongNameGetsNearOnesAndTheNode) {
  const std::string unknown = complaint(agent->address(), {"explain", "default/dpkd-0"});
  EXPECT_TRUE(mentions(unknown, "on node worker"));
  EXPECT_TRUE(mentions(unknown, "Did you mean default/dpdk-0?"));
  for (const char* malformed : {"dpdk-0", "default/", "/dpdk-0", "pod/default/dpdk-0"}) {
    EXPECT_TRUE(
        mentions(complaint(agent->address(), {"explain", malformed}),
                 "is not NAMESPACE/POD, such as telco/upf-0. Did you mean default/dpdk-0?"));
  }
  EXPECT_EQ(agent->get("/api/v1/pods/default/nobody").status, 404);
}

TEST(NearNames, AreTyposOtherNamespacesAndReplicas) {
  const std::vector<PodName> pods = {{"a", "upf-7d9c5b-x2x4z"}, {"b", "upf"}, {"a", "coredns"}};
  EXPECT_EQ(join(near_names("a/upf", pods), " "), "b/upf a/upf-7d9c5b-x2x4z");
  EXPECT_EQ(join(near_names("a/cordens", pods), " "), "a/coredns");
  EXPECT_TRUE(near_names("a/nginx", pods).empty());
}

TEST(NotAnAgent, EachKindIsToldApart) {
  const CannedServer closed;
  EXPECT_TRUE(mentions(complaint(closed.url), "cannot talk to " + closed.url));
  EXPECT_TRUE(mentions(complaint(closed.url, {"explain", "a/b"}), "Point --agent at"));
  EXPECT_TRUE(mentions(complaint("file:///nothing"), "is not an agent's URL"));
  EXPECT_TRUE(mentions(complaint_about(200, "<html>"), "is not a cpuwarden agent"));
  EXPECT_TRUE(mentions(complaint_about(404, "\033[2J"), "with HTTP 404"));
  EXPECT_TRUE(mentions(complaint_about(401, ""), "wants credentials"));
  EXPECT_TRUE(mentions(complaint_about(200, R"({"schema": 2})"), "is newer than this command"));
}

TEST(NotAnAgent, NorIsAClusterAuditOrOneThatIsStarting) {
  ReportStore store(Instant{});
  const HttpServer server = must(HttpServer::start({{"127.0.0.1", "0"}}, store));
  const std::string address = fmt::format("127.0.0.1:{}", server.port());
  EXPECT_TRUE(mentions(complaint(address), "is still starting"));
  store.publish(
      {std::make_shared<Audit>(Audit{.scope = kClusterSources}), std::make_shared<Observation>()},
      {});
  EXPECT_TRUE(mentions(complaint(address), "is `cpuwarden cluster`"));
  EXPECT_EQ(http_get(address + "/api/v1/activity").status, 404);
}

TEST(OthersText, NeverReachesTheTerminalWhateverTheServerSends) {
  // One answer for every route, with @ for text that would steer a terminal.
  const std::string answer = join(split(R"({"schema": 1, "node": "@",
    "sources": {"cgroups": {"state": "ok"}, "topology": {"state": "ok"}, "cpufreq": {"state": "ok"},
                "kubelet_cpu": {"state": "ok"}, "bpf": {"state": "error", "detail": "@"}},
    "findings": [{"kind": "@", "severity": "@", "message": "@", "cpus": "1", "ignored": true}],
    "cpus": [{"cpu": 1, "core": -4, "numa_node": 99999, "pool": "exclusive", "namespace": "@",
              "pod": "@", "epp": "@", "wanted_epp": "@x", "load": {"idle": -3, "pod": "nan"}},
             {"cpu": 1e99}, 7],
    "intruders": [{"cpu": 1, "process": "@", "origin": "@", "longest_seconds": 1e300}],
    "pods": [{"namespace": "a", "pod": "b"}, {"namespace": "@", "pod": "c"}],
    "pod": {"pod": "@", "exclusive_cpus": "1", "counted_seconds": 0,
            "containers": [{"container": "@", "quota_us": 1, "period_us": 0}]}})",
                                        '@'),
                                  R"(\u001b]0;x\u0007\u009b\u202e\u200f\u65e5)");
  CannedServer server;
  server.say(200, answer);
  for (const Arguments& command : {Arguments{"top"},
                                   {"explain", "a/b"},
                                   {"explain", "a/c"},
                                   {"explain", "a/b", "--output", "json"}}) {
    const Finished finished = ask(server.url, command);
    EXPECT_TRUE(mentions(finished.out + finished.err, R"(\u001b]0;x)"));
    EXPECT_TRUE(is_plain(finished.out + finished.err));
  }
  EXPECT_TRUE(mentions(ask(server.url, {"top"}).out, "1 ignored"));
}

TEST(ExplainThrottling, IsMeasuredForAnUnpinnedPodWhenItIsAskedFor) {
  const NodeFiles node;
  node.start("web", cpus("0-7"));
  const std::string app =
      fmt::format("{}/cri-containerd-{}.scope/", NodeFiles::cgroup_of("web"), id_of("web"));
  node.write(NodeFiles::cgroup_of("web") + "/cpu.max", "max 100000\n");
  node.write(app + "cpu.max", "50000 100000\n");
  node.write(app + "cpu.stat", "nr_throttled 7\n");
  const Agent agent(node.flags() + Arguments{"--bpf", "off"});
  const Arguments explain = {cpuwarden_binary(), "explain",      "default/web", "--output", "json",
                             "--agent",          agent.address()};
  EXPECT_EQ(must(Document::parse(run(explain).out))["aspects"]["throttling"]["verdict"].text(),
            "ok");

  Process asking(explain);
  for (int periods = 8; asking.running(); ++periods) {
    must(replace_file(node.path(app + "cpu.stat"), fmt::format("nr_throttled {}\n", periods)));
  }
  const Document answer = must(Document::parse(asking.out()));
  EXPECT_EQ(answer["cause"].text(), "throttling");
  EXPECT_TRUE(mentions(answer["advice"].text(), "Raise its CPU limit"));
}

}  // namespace
}  // namespace cpuwarden::test
