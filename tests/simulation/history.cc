#include "tests/simulation/history.h"

#include "tests/simulation/simulated_agent.h"

namespace cpuwarden::test {
namespace {

constexpr Duration kEventfulTime = 150s;

struct Nobody : Listener {
  void cgroup_changed(const CgroupEvent& /*event*/) override {}
  void checkpoint_changed() override {}
  void pods_changed() override {}
  void workload_changed() override {}
};

class Play {
 public:
  Play(std::uint64_t seed, Flaw flaw, const NodeFiles& files, Tally& tally)
      : world_(files, seed), invariants_(world_, tally), flaw_(flaw) {
    SeededRandom& random = world_.random;
    world_.is_leaky = random.one_in(2);
    world_.hides_settings = random.one_in(10);
    world_.hides_containers = flaw == Flaw::kOverlooksWhereTasksRun;
    world_.renames_profile = world_.cluster == Cluster::kPowerManager && random.one_in(5);
    world_.is_healthy = !world_.is_leaky && !world_.renames_profile;
    stop_agent(random.mostly_up_to(1ms, 1min));
    for (int pods = 2 + random.below(4); pods > 0; --pods) {
      world_.after(random.up_to(kEventfulTime * 2 / 3), [this] { world_.add_pod(); });
    }
    for (int faults = random.below(4); faults > 0; --faults) {
      world_.after(random.up_to(kEventfulTime), [this] { strike(); });
    }
  }

  void run() {
    while (world_.next() != Instant::max() || !world_.leaks.empty()) {
      const Instant agents_turn = agent_ ? agent_->next() : Instant::max();
      // No two steps share a moment, as on a real clock.
      world_.now = std::max(world_.now + Duration(1), std::min(world_.next(), agents_turn));
      if (!agent_ || world_.now <= world_.kubelet_up_at ||
          (agent_->api() != nullptr && agent_->api()->is_faulty())) {
        invariants_.agent_is_hindered();
      }
      invariants_.check_deadlines();
      if (world_.next() <= agents_turn) {
        world_.step();
      } else {
        agent_->step();
      }
    }
    invariants_.check_files();
    invariants_.count(world_.hides_settings ? "histories with unknown settings" : "known settings");
    invariants_.count(world_.renames_profile ? "histories with a renamed profile" : "same profile");
    invariants_.count(world_.is_healthy ? "healthy histories" : "other histories");
  }

  [[nodiscard]] std::string story() const {
    std::string text;
    for (const auto& [at, line] : world_.trace) {
      text += fmt::format("{:9.3f} {}\n", to_seconds(at - world_.trace.front().first), line);
    }
    return text + fmt::format("{:9.3f} now\n", to_seconds(world_.now - world_.trace.front().first));
  }

 private:
  void strike() {
    SeededRandom& random = world_.random;
    const int fault = random.below(8);
    if (fault == 0) {
      world_.tear_checkpoint();
    } else if (fault == 1 && world_.is_leaky) {
      world_.reset_checkpoint();
    } else if (fault == 2) {
      stop_agent(random.up_to(90s));
      world_.reboot();
    } else if (fault <= 4) {
      stop_agent(random.mostly_up_to(5s, 2min));
    } else if (agent_ && agent_->api() != nullptr) {
      agent_->api()->suffer(static_cast<SimulatedApi::Fault>(fault - 5), random.up_to(3min));
    }
  }

  // As by SIGKILL: it saves nothing.
  void stop_agent(Duration pause) {
    world_.log("agent: is stopped");
    world_.listener = &nobody_;
    agent_.reset();
    world_.after(pause, [this] {
      if (!agent_) {
        world_.listener = &agent_.emplace(world_, invariants_, flaw_);
      }
    });
  }

  World world_;
  Invariants invariants_;
  Flaw flaw_;
  Nobody nobody_;
  std::optional<SimulatedAgent> agent_;
};

}  // namespace

std::optional<std::string> play_history(std::uint64_t seed, Flaw flaw, const NodeFiles& files,
                                        Tally& tally) {
  Play play(seed, flaw, files, tally);
  try {
    play.run();
  } catch (const std::exception& failure) {
    return fmt::format("{0}\nReplay it with FIRST_SEED={1} HISTORIES=1.\n{2}", failure.what(), seed,
                       play.story());
  }
  return std::nullopt;
}

}  // namespace cpuwarden::test
