#pragma once

#include <deque>

#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"
#include "tests/simulation/flaw.h"
#include "tests/simulation/invariants.h"

namespace cpuwarden::test {

// The API server and the agent's cache of it. Pods and the workload each lag on their own.
class SimulatedApi : public ApiQueue, private Api {
 public:
  enum class Fault : std::uint8_t {
    kOutage,     // refuses connections
    kStall,      // answers nothing
    kDeadWatch,  // answers all but the watches that were open
  };

  SimulatedApi(World& world, Invariants& invariants, Flaw flaw);

  void pods_changed();
  void workload_changed();
  void suffer(Fault fault, Duration time);
  [[nodiscard]] bool is_faulty() const { return fault_.has_value(); }

  [[nodiscard]] Instant next() const;
  // Does what is due. The loop then has news.
  void step();
  // False if nothing is new.
  bool read(Snapshot& snapshot);

  bool submit(Task task, bool urgent) override;
  void confirm(Instant since) override;

 private:
  using Pods = std::map<std::string, Pod>;

  Result<Document> call(const Request& request) override;
  Result<Document> patch(const std::string& body, const CpuSet& owned);
  [[nodiscard]] Pods pods_now() const;
  [[nodiscard]] std::string pod_list() const;
  void list_afresh();

  World& world_;
  Invariants& invariants_;
  Flaw flaw_;
  Objects cache_;
  bool is_new_ = true;
  Instant listed_at_;
  Instant list_due_ = Instant::max();
  std::deque<std::pair<Instant, Pods>> pod_events_;
  std::deque<std::pair<Instant, CpuSet>> workload_events_;
  std::deque<std::pair<Instant, Task>> tasks_;

  std::optional<Fault> fault_;
  Instant fault_ends_;
  Instant noticed_at_ = Instant::max();
  bool is_in_error_ = false;
};

}  // namespace cpuwarden::test
