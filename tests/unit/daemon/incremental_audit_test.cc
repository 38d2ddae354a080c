// Audits that read and check only what has changed, held against full ones.
#include <malloc.h>

#include <filesystem>
#include <random>

#include "agent/node/derive/derive.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/neighbour_files.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

// A copy of a node sends no events, so a scan of its tree stands in for them.
class ScannedInput : public NodeInput {
 public:
  explicit ScannedInput(const Options& options) : reader_(options, false) {}

  void begin_audit(Snapshot& snapshot) override { reader_.begin_audit(snapshot); }
  bool read_next_part(Snapshot& snapshot) override { return reader_.read_next_part(snapshot); }
  InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) override {
    const NodeChanges changes = reader_.read_changes({.everything = true}, snapshot);
    if (ledger_changed) {
      read_ledgers(snapshot);
    }
    return {changes.pods, changes.is_node_wide || ledger_changed};
  }
  void read_ledgers(Snapshot& snapshot) override { reader_.read_ledgers(snapshot); }
  void follow_owners(const Snapshot& /*snapshot*/) override {}
  void read_intrusions(Snapshot& /*snapshot*/) override {}
  ApiQueue* api() override { return nullptr; }

 private:
  NodeReader reader_;
};

// A reactor and its worker, and what their last audit saw.
struct RecordingAuditor {
  explicit RecordingAuditor(const Options& options)
      : input(options),
        worker(make_detail_reader(options), {}),
        reactor(
            options, input, {},
            {.submit = [this](AuditJob next) { job = std::move(next); },
             .publish = [this](const auto& audit, const auto& /*changes*/) { published = audit; },
             .report_correction = [](const Correction& /*made*/) {}}) {}

  void audit(Now now, std::optional<Depth> wanted = {}) {
    reactor.start_audit(now, wanted);
    while (auto next = std::exchange(job, std::nullopt)) {
      AuditResult result = worker.run(std::move(*next));
      depth = result.job.snapshot.depth;
      has_all_pods = result.job.snapshot.has_all_pods;
      checks.resize(result.checks.size());
      for (std::size_t i = 0; i < checks.size(); ++i) {
        checks[i] = result.checks[i].is_deferred ? checks[i] : result.checks[i];
      }
      reactor.finish_audit(std::move(result), now);
      while (reactor.is_reading()) {
        reactor.continue_audit(now);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> pods() const {
    std::vector<std::string> lines;
    for (const auto& pod : published->pods) {
      lines.push_back(pod->name.str());
      for (const ContainerReport& one : pod->containers) {
        lines.push_back(fmt::format("{} {} {}", one.name, one.allowed.value_or(CpuSet{}).str(),
                                    one.throttling.quota.value_or(CfsQuota{}).str()));
      }
    }
    return lines;
  }

  ScannedInput input;
  AuditWorker worker;
  std::optional<AuditJob> job;
  std::shared_ptr<const Audit> published;
  Reactor reactor;
  Depth depth = Depth::kFull;
  bool has_all_pods = true;
  std::vector<CheckResult> checks;  // a deferred one keeps its last result
};

// A node whose pods come and go, many of them with a fault.
class ChangingNode : public NodeFiles {
 public:
  explicit ChangingNode(unsigned seed) : random_(seed) {
    write("var/lib/cni/networks/pods/lock", "");
    add_pod();
    save_specs();
  }

  [[nodiscard]] Options options() const {
    return parse_command_line(
               Arguments{"run", "--objects", path("objects.json"), "--node-name", "worker"} +
               flags())
        .value();
  }

  // True if it wrote the checkpoint.
  bool change() {
    const std::string pod = *std::next(pods_.begin(), pick(static_cast<int>(pods_.size())));
    const int what = pods_.size() < 4 ? 0 : pick(30);
    if (what < 10) {
      add_pod();
    } else if (what < 20) {
      remove_pod(pod);
    } else if (what < 23) {
      specs_[pod] = running_pod_json(pod, pick(2) == 0 ? R"({"limits":{"cpu":"2"}})" : "{}");
    } else if (what < 25) {
      specs_.erase(pod);
    } else if (what < 29) {
      add_cgroup(app_of(pod), pick(2) == 0 ? shared_ : CpuSet{0, 1});
      has_unannounced_change = true;
    } else {
      shared_ = shared_.contains(7) ? cpus("0-6") : cpus("0-7");
      shared_.contains(7) ? release("dpdk") : assign("dpdk", {7});
      return true;
    }
    save_specs();
    return false;
  }

  void replace_a_pod() {
    remove_pod(std::string(*pods_.begin()), /*may_leak=*/false);
    add_pod();
    save_specs();
  }

  bool has_unannounced_change = false;

 private:
  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }

  static std::string app_of(const std::string& pod) {
    return fmt::format("{}/cri-containerd-{}.scope", cgroup_of(pod), id_of(pod));
  }

  void add_pod() {
    const int number = next_pod_++;
    const std::string pod = *pods_.insert(fmt::format("pod-{}", number)).first;
    start(pod, pick(5) == 0 ? CpuSet{0, 2} : shared_);
    write(app_of(pod) + "/cpu.max", pick(5) == 0 ? "50000 100000" : "max 100000");
    addresses_[pod] =
        fmt::format("var/lib/cni/networks/pods/10.0.{}.{}", number / 200, 2 + (number % 200));
    write(addresses_[pod], id_of(pod, "sandbox") + "\r\neth0");
    specs_[pod] = running_pod_json(pod);
  }

  void remove_pod(const std::string& pod, bool may_leak = true) {
    remove_cgroup(pod);
    remove(fmt::format("var/log/pods/default_{}_{}", pod, uid_of(pod)));
    remove(fmt::format("var/log/containers/{}_default_app-{}.log", pod, id_of(pod)));
    if (!may_leak || pick(8) != 0) {
      remove(addresses_[pod]);
    }
    addresses_.erase(pod);
    specs_.erase(pod);
    pods_.erase(pod);
  }

  void save_specs() {
    std::string text = std::string(kWorkerNode) + running_pod_json("lasting");
    for (const auto& [pod, spec] : specs_) {
      text += spec;
    }
    std::filesystem::last_write_time(write("objects.json", text), saved_at_ += 1s);
  }

  std::mt19937 random_;
  int next_pod_ = 0;
  CpuSet shared_ = cpus("0-7");
  std::set<std::string> pods_;
  std::map<std::string, std::string> specs_;
  std::map<std::string, std::string> addresses_;
  std::filesystem::file_time_type saved_at_ = std::filesystem::file_time_type::clock::now();
};

void expect_same_results(const RecordingAuditor& incremental, const RecordingAuditor& full,
                         std::set<Kind>& kinds) {
  for (std::size_t i = 0; i < full.checks.size(); ++i) {
    const CheckResult& own = incremental.checks.at(i);
    const bool awaits_sweep = own.kind == Kind::kIpLeaked && incremental.depth == Depth::kChanges;
    EXPECT_TRUE(awaits_sweep || own.findings == full.checks[i].findings) << name_of(own.kind);
    if (!own.findings.empty() && incremental.depth != Depth::kFull) {
      kinds.insert(own.kind);
    }
  }
  EXPECT_EQ(incremental.pods(), full.pods());
}

TEST(IncrementalAudit, AlwaysAgreesWithAFullOne) {
  int partial_audits = 0;
  std::set<Kind> kinds;
  for (unsigned seed = 1; seed <= 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    ChangingNode node(seed);
    const Options options = node.options();
    RecordingAuditor incremental(options);
    RecordingAuditor full(options);
    Now now = read_clocks();
    for (int step = 0; step < 80 && !HasFailure(); ++step) {
      if (step % 4 != 0) {
        const bool wrote_checkpoint = node.change();
        incremental.reactor.handle_events(now, wrote_checkpoint);
        if (wrote_checkpoint) {  // so that both count an admission from the same moment
          full.reactor.handle_events(now, true);
        }
      }
      const Duration wait = step > 0 ? incremental.reactor.next_audit() - now.monotonic : 0s;
      now = {now.monotonic + wait, now.wall + wait};
      incremental.audit(now);
      full.audit(now, Depth::kFull);
      // A rewritten cpuset is found by the next sweep.
      node.has_unannounced_change =
          node.has_unannounced_change && incremental.depth == Depth::kChanges;
      if (!node.has_unannounced_change) {
        expect_same_results(incremental, full, kinds);
        partial_audits += incremental.has_all_pods ? 0 : 1;
      }
    }
  }
  EXPECT_GT(partial_audits, 200);
  EXPECT_TRUE(std::ranges::includes(kinds, std::set{Kind::kCpusetDrift, Kind::kCpuQuotaDrift,
                                                    Kind::kCgroupOrphaned, Kind::kIpLeaked}));
}

TEST(IncrementalAudit, KeepsNothingOfPodsWhoseNamesNeverRepeat) {
  ChangingNode node(1);
  const Options options = node.options();
  RecordingAuditor auditor(options);
  Now now = read_clocks();
  auditor.audit(now);
  const auto heap_after = [&](int replacements) {
    for (int i = 0; i < replacements; ++i) {
      now = {now.monotonic + 5s, now.wall + 5s};
      node.replace_a_pod();
      auditor.reactor.handle_events(now, false);
      auditor.audit(now);
    }
    return static_cast<double>(mallinfo2().uordblks);
  };
  constexpr int kPods = 1000;
  const double settled = heap_after(200);
  EXPECT_LT((heap_after(kPods) - settled) / kPods, 32);  // a UID alone would take more
}

// The same under policy none, with a neighbour that hands out the CPUs. Most pods share theirs.
class NodeOfANeighbour : public NodeFiles {
 public:
  NodeOfANeighbour(Source owner, unsigned seed) : owner_(owner), random_(seed) {
    use_policy_none(*this);
    add_pod();
    save();
  }

  // With a grace below the sweep's, a change to any pod gets an audit of its own.
  [[nodiscard]] Options options(const std::string& grace) const {
    return parse_command_line(Arguments{"run", "--objects", path("objects.json"), "--node-name",
                                        "worker", "--grace", grace} +
                              flags())
        .value();
  }

  // True if the kubelet wrote a checkpoint.
  bool change() {
    const CpusByPod before = pinned();
    auto& [name, pod] = *std::next(pods_.begin(), pick(static_cast<int>(pods_.size())));
    const int what = pods_.size() < 4 ? 0 : pick(10);
    if (what < 3) {
      add_pod();
    } else if (what < 7) {
      remove_cgroup(name);
      remove(cdi_path(name));
      pods_.erase(std::string(name));
    } else if (pod.is_pinned || owner_ == Source::kNri) {
      pod.given = pod.is_pinned ? CpuSet{2 + pick(2)} : pick_pool();
    } else {
      pod.qos = pod.qos == "BE" ? "LS" : "BE";
    }
    save();
    return owner_ == Source::kDraCpu && pinned() != before;
  }

 private:
  struct PlacedPod {
    CpuSet given;
    bool is_pinned = false;
    std::string qos;
  };

  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }

  CpuSet pick_pool() { return cpus(std::array{"0-7", "4-7", "4-5", "6-7"}.at(pick(4))); }

  [[nodiscard]] CpusByPod pinned() const {
    CpusByPod found;
    for (const auto& [name, pod] : pods_) {
      if (pod.is_pinned) {
        found[name] = pod.given;
      }
    }
    return found;
  }

  void add_pod() {
    const std::string name = fmt::format("pod-{}", next_pod_++);
    pods_[name] = pinned().empty() || pick(8) == 0
                      ? PlacedPod{CpuSet{2 + pick(2)}, true, "LSR"}
                      : PlacedPod{pick_pool(), false, pick(2) == 0 ? "BE" : "LS"};
    start(name, pods_[name].given);
  }

  static std::string koordinator_metadata(const PlacedPod& pod) {
    const std::string annotation =
        fmt::format(R"("{}":"{{\"cpuset\":\"{}\"}}")", kKoordinatorCpusAnnotation, pod.given.str());
    return fmt::format(R"(,"labels":{{"{}":"{}"}},"annotations":{{{}}})", kKoordinatorClassLabel,
                       pod.qos, pod.is_pinned ? annotation : "");
  }

  void save() {
    const bool has_koordlet = owner_ == Source::kKoordinatorCpu;
    std::string objects = std::string(kWorkerNode) + (has_koordlet ? koordlet_json() : "");
    std::vector<NriPod> balloons;
    for (const auto& [name, pod] : pods_) {
      objects += has_koordlet ? running_pod_json(name, R"({"requests":{"cpu":"8"}})",
                                                 koordinator_metadata(pod))
                              : running_pod_json(name);
      balloons.push_back(
          {.name = name, .cpuset = pod.given, .qos = pod.is_pinned ? "Guaranteed" : "Burstable"});
    }
    std::filesystem::last_write_time(write("objects.json", objects), saved_at_ += 1s);
    if (owner_ == Source::kNri) {
      write(kNriCachePath, nri_cache("balloons", balloons));
    } else if (owner_ == Source::kDraCpu) {
      for (const auto& [name, held] : pinned()) {
        write(cdi_path(name), cdi_spec(name, held));
      }
      write(kDraCheckpointPath, dra_checkpoint(pinned()));
    }
  }

  Source owner_;
  std::mt19937 random_;
  int next_pod_ = 0;
  std::map<std::string, PlacedPod> pods_;
  std::filesystem::file_time_type saved_at_ = std::filesystem::file_time_type::clock::now();
};

// Returns the number of audits that left pods out.
int compare_audits(Source owner, unsigned seed, std::set<Kind>& kinds) {
  NodeOfANeighbour node(owner, seed);
  const Options options = node.options(seed % 2 == 0 ? "5s" : "30s");
  RecordingAuditor incremental(options);
  RecordingAuditor full(options);
  Now now = read_clocks();
  int partial_audits = 0;
  for (int step = 0; step < 60 && !testing::Test::HasFailure(); ++step) {
    SCOPED_TRACE(fmt::format("{}, seed {}, step {}", name_of(owner), seed, step));
    if (step > 0) {
      incremental.reactor.handle_events(now, node.change());
    }
    const Duration wait = step > 0 ? incremental.reactor.next_audit() - now.monotonic : 0s;
    now = {now.monotonic + wait, now.wall + wait};
    incremental.audit(now);
    full.audit(now, Depth::kFull);
    // No event announces a write of the NRI cache, so the next sweep finds it.
    if (owner != Source::kNri || incremental.depth != Depth::kChanges) {
      expect_same_results(incremental, full, kinds);
      EXPECT_EQ(incremental.published->quiet, full.published->quiet);
      partial_audits += incremental.has_all_pods ? 0 : 1;
    }
  }
  return partial_audits;
}

TEST(IncrementalAudit, AgreesWithAFullOneUnderEveryNeighbour) {
  for (const Source owner : {Source::kDraCpu, Source::kNri, Source::kKoordinatorCpu}) {
    int partial_audits = 0;
    std::set<Kind> kinds;
    for (unsigned seed = 1; seed <= 8; ++seed) {
      partial_audits += compare_audits(owner, seed, kinds);
    }
    EXPECT_GT(partial_audits, 10) << name_of(owner);
    EXPECT_TRUE(kinds.contains(Kind::kCpusetDrift)) << name_of(owner);
  }
}

TEST(IncrementalAudit, GivesTheWorkerAPodThatCameBetweenAnyTwoPartsOfAnAudit) {
  int parts = 0;
  for (bool was_reading = true; was_reading; ++parts) {
    const NodeFiles node;
    node.start("dns", cpus("0-7"));
    const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
    RecordingAuditor auditor(options);
    const Now now = read_clocks();
    auditor.audit(now);
    Reactor& reactor = auditor.reactor;
    reactor.begin_audit(now, Depth::kFull);
    for (int part = 0; part < parts && reactor.is_reading(); ++part) {
      reactor.continue_audit(now);
    }
    was_reading = reactor.is_reading();
    node.start("web", cpus("0-7"));
    reactor.handle_events(now, false);
    while (reactor.is_reading()) {
      reactor.continue_audit(now);
    }
    const Snapshot copy = auditor.job.value_or(AuditJob{}).snapshot;
    EXPECT_EQ(copy.cgroups.contains(uid_of("web")), was_reading) << "after " << parts << " parts";
    EXPECT_EQ(copy.names.pod(uid_of("dns")).name, "dns");
  }
  EXPECT_GT(parts, 10);
}

TEST(IncrementalAudit, ANewPodIsNodeWideUnderAnNriPolicyOnlyIfItHasAGrant) {
  const NodeFiles node;
  use_policy_none(node);
  std::vector<NriPod> pods;
  const auto place = [&](const NriPod& pod) {
    pods.push_back(pod);
    node.write(kNriCachePath, nri_cache("topology-aware", pods));
    node.start(pod.name, pod.cpuset);
  };
  place({.name = "dns", .cpuset = cpus("4-7")});
  const Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  NodeReader reader(options, false);
  Snapshot snapshot;
  reader.read_everything(snapshot);
  derive(snapshot);

  place({.name = "web", .cpuset = cpus("4-7")});
  EXPECT_FALSE(reader.read_changes({.everything = true}, snapshot).is_node_wide);
  place({.name = "du", .cpuset = cpus("2-3"), .exclusive = cpus("2-3")});
  EXPECT_TRUE(reader.read_changes({.everything = true}, snapshot).is_node_wide);
}

}  // namespace
}  // namespace cpuwarden::test
