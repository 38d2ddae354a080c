#include <functional>
#include <set>

#include "agent/cluster/checks/checks.h"
#include "agent/findings/finding_tracker.h"
#include "agent/io/documents.h"
#include "agent/sources/cluster/cluster_store.h"
#include "tests/simulation/seeded_random.h"
#include "tests/support/expect.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

using Faults = std::set<std::string>;  // each as "KIND LEDGER"

// Jobs come and go under Kueue and Volcano, with addresses from Whereabouts. Each type's watch lags
// on its own.
class QueueHistory {
 public:
  explicit QueueHistory(std::uint64_t seed) : random_(seed), is_leaky_(seed % 2 == 1) {
    for (const Source source :
         {Source::kPods, Source::kKueue, Source::kVolcano, Source::kWhereabouts}) {
      cluster_.sources[source] = SourceStatus::ok();
    }
    for (int job = 0; job < 6; ++job) {
      plan_job(job);
    }
    for (const auto& [time, act] : agenda_) {
      now_ = time;
      act();
    }
  }

  // Every finding that was ever open.
  Faults audit_throughout() {
    FindingTracker tracker;
    Faults found;
    for (Duration time{}; time < now_ + kLongestIdleReservation + 2min;
         time += time < now_ + 2min ? 5s : 1min) {
      cluster_.now = {Instant(time), WallTime(time)};
      while (!events_.empty() && events_.begin()->first <= time) {
        events_.extract(events_.begin()).mapped()();
      }
      derive(cluster_);
      tracker.update(run_checks(cluster_), cluster_.now);
      for (const Finding& finding : tracker.open()) {
        found.insert(fmt::format("{} {}", name_of(finding.kind), finding.ledger));
      }
    }
    return found;
  }

  Faults injected;

 private:
  bool strikes(const std::string& fault) {
    const bool is_struck = is_leaky_ && random_.one_in(8);
    if (is_struck) {
      injected.insert(fault);
    }
    return is_struck;
  }

  void send(const std::string& yaml, bool is_deletion = false) {
    const Document object = must(parse_documents(yaml)).at(0);
    const std::string api = object["apiVersion"].text();
    const ObjectType type{.group = api.contains('/') ? api.substr(0, api.find('/')) : "",
                          .kind = object["kind"].text()};
    Duration& arrival = last_arrival_[type.kind];
    arrival = std::max(arrival, now_ + random_.mostly_up_to(100ms, 10s));
    events_.emplace(arrival, [this, object, type, is_deletion] {
      ClusterStore store(type, cluster_);
      is_deletion ? store.erase(type, object.root()) : store.put(type, object.root());
    });
  }

  void publish() {
    send(cluster_queue(reserved_, reserved_));
    send(local_queue(reserved_, reserved_));
    send(volcano_queue("batch", allocated_));
    send(address_pool(addresses_));
  }

  void plan_job(int job) {
    const std::string name = fmt::format("job-{}", job);
    const std::string pod = batch_pod(
        name,
        fmt::format(
            "annotations: {{kueue.x-k8s.io/workload: {0}, scheduling.k8s.io/group-name: {0}}}",
            name));
    const Duration admitted = random_.up_to(3min);
    const Duration started = admitted + random_.mostly_up_to(5s, 10min);
    agenda_.emplace(admitted, [=, this] {
      send(WorkloadText{.name = name}.str());
      send(pod_group(name, "Inqueue"));
      reserved_ += 8;
      publish();
    });
    agenda_.emplace(started, [=, this] {
      send(pod);
      send(pod_group(name, "Running"));
      allocated_ += 2;
      addresses_[job] = name;
      publish();
    });
    agenda_.emplace(started + random_.mostly_up_to(3min, 2s), [=, this] {
      send(pod, /*is_deletion=*/true);
      end_job(job, name);
      publish();
    });
  }

  void end_job(int job, const std::string& name) {
    if (!strikes("quota_held_idle kueue")) {
      send(WorkloadText{.name = name, .conditions = {"QuotaReserved", "Finished"}}.str());
      reserved_ -= strikes("quota_leaked kueue") ? 0 : 8;
    }
    send(pod_group(name, strikes("quota_held_idle volcano") ? "Inqueue" : "Completed"));
    allocated_ -= strikes("quota_leaked volcano") ? 0 : 2;
    if (!strikes("ip_leaked whereabouts")) {
      addresses_.erase(job);
    }
  }

  SeededRandom random_;
  bool is_leaky_;
  Duration now_{};
  std::multimap<Duration, std::function<void()>> agenda_;
  std::multimap<Duration, std::function<void()>> events_;  // as the audit gets them
  std::map<std::string, Duration> last_arrival_;           // by kind
  int reserved_ = 0;
  int allocated_ = 0;
  std::map<int, std::string> addresses_;
  ClusterSnapshot cluster_;
};

TEST(QueueSimulation, EveryFaultIsReportedAndNothingElse) {
  Faults all;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    QueueHistory history(seed);
    ASSERT_EQ(history.audit_throughout(), history.injected) << "seed " << seed;
    all.merge(history.injected);
  }
  EXPECT_EQ(all.size(), 5U);
}

}  // namespace

}  // namespace cpuwarden::test
