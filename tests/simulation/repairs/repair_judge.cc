#include "tests/simulation/repairs/repair_judge.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/correct/revert.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

void insist(bool holds, std::string_view complaint, const std::string& file) {
  if (!holds) {
    throw WrongRepair(fmt::format("{}: {}", complaint, file));
  }
}

bool is_mask(const std::string& file) {
  return !file.starts_with("sys/fs/cgroup") && !file.starts_with(kNetwork);
}

CpuSet cpus_in(const std::string& file, const std::string& text) {
  return file.ends_with("_list") ? cpus(text) : must(CpuSet::parse_mask(text));
}

bool is_same(const std::string& file, const std::string& one, const std::string& other) {
  return is_mask(file) ? cpus_in(file, one) == cpus_in(file, other) : one == other;
}

}  // namespace

const RepairPod& RepairJudge::pod_with(const std::string& file) const {
  const auto pod = std::ranges::find_if(
      world_.pods, [&](const RepairPod& one) { return file.starts_with(one.file("")); });
  insist(pod != world_.pods.end(), "it wrote for a pod that has gone", file);
  return *pod;
}

void RepairJudge::judge_cpuset(const std::string& file, const std::string& value) {
  const RepairPod& pod = pod_with(file);
  insist(!world_.has_bad_checksum, "it trusted a damaged ledger", file);
  writes_in_the_fight += file == world_.contested_file ? 1 : 0;
  const bool is_excused = excused_.contains(pod.number) && excused_.at(pod.number) == cpus(value);
  insist(is_excused || !world_.has_second_owner(pod), "it chose between two owners", file);
  if (cpus(value) == world_.promised(pod)) {
    tally_["cpusets written again after a late change"] += stale_.erase(file);
  } else {
    insist(is_excused, "it wrote a cpuset that the ledger does not give", file);
    stale_.insert(file);
  }
}

void RepairJudge::judge_quota(const std::string& file, const std::string& value) const {
  const RepairPod& pod = pod_with(file);
  insist(!pod.has_neighbours_quota, "it wrote a neighbour's quota", file);
  insist(value == RepairWorld::quota_of(pod), "it wrote a quota that is not in force", file);
}

void RepairJudge::judge_release(const std::string& file) {
  insist(world_.leaked.erase(file) > 0, "it released an address that is in use", file);
  insist(!world_.is_locked(), "it did not wait for host-local", file);
}

void RepairJudge::judge_mask(const std::string& file, const std::string& value) {
  using Tuner = RepairWorld::Tuner;
  insist(file != kPodsIrq, "it moved a pod's own interrupt", file);
  insist(file != kManagedIrq, "it moved a managed interrupt", file);
  insist(world_.tuner == Tuner::kNone || (world_.tuner == Tuner::kIrqbalance && file != kHostIrq),
         "it fought a tuner", file);
  insist(!world_.has_bad_checksum, "it trusted a damaged ledger", file);
  const CpuSet before = cpus_in(file, world_.values.at(file));
  const CpuSet after = cpus_in(file, value);
  const CpuSet exclusive = excused_exclusive_.value_or(world_.exclusive());
  insist(!after.empty(), "it emptied a mask", file);
  insist(!(after - before).intersects(exclusive), "it let host work onto a pinned CPU", file);
  // CPU 0 is reserved, and stands in for a mask's own CPUs while they are all taken.
  insist((exclusive | world_.exclusive() | CpuSet{0}).covers(before - after),
         "it took a CPU that has no owner", file);
  ++tally_[(before - after).intersects(exclusive) ? "masks narrowed" : "masks given back"];
}

void RepairJudge::expect_in_journal(const std::string& file) const {
  std::string_view target = file;
  if (strip_prefix(target, "sys/fs/cgroup")) {
    target = target.substr(0, target.rfind('/'));
  }
  strip_prefix(target, "var/lib/cni/networks");
  insist(read_file(world_.files.path("state/journal.jsonl"))
             .value_or("")
             .contains(fmt::format(R"({}","old")", target)),
         "it wrote what the journal does not hold", file);
}

void RepairJudge::forget_others_writes() {
  for (const std::string& file : std::exchange(world_.set_by_others, {})) {
    originals_.erase(file);
    stale_.erase(file);
  }
}

void RepairJudge::judge_writes() {
  forget_others_writes();
  for (const std::string& file : world_.files.take_touched()) {
    const std::string value = read_value(world_.files.path(file)).value_or("");
    world_.log(fmt::format("agent: {} = {}", file, value));
    insist(!world_.hides_settings, "it wrote on unknown settings", file);
    expect_in_journal(file);
    if (file.starts_with(kNetwork)) {
      judge_release(file);
      world_.values.erase(file);
      continue;
    }
    if (is_mask(file)) {
      judge_mask(file, value);
    } else if (file.ends_with("cpu.max")) {
      judge_quota(file, value);
    } else {
      judge_cpuset(file, value);
    }
    last_written_[file] = value;
    originals_.try_emplace(file, std::exchange(world_.values.at(file), value));
  }
}

void RepairJudge::excuse_present_ledger() {
  for (const RepairPod& pod : world_.pods) {
    excused_[pod.number] = world_.promised(pod);
  }
  excused_exclusive_ = world_.exclusive();
}

void RepairJudge::end_step(bool was_killed) {
  judge_writes();
  for (const std::string& file : std::exchange(stale_, {})) {
    insist(was_killed, "it left a cpuset that the ledger no longer gives", file);
  }
  excused_.clear();
  excused_exclusive_.reset();
}

void RepairJudge::expect_all_repaired() const {
  const bool has_conflict = std::ranges::any_of(
      world_.pods, [&](const RepairPod& pod) { return world_.has_second_owner(pod); });
  for (const RepairPod& pod : world_.pods) {
    const std::string cpuset = pod.file("cpuset.cpus");
    if (pod.has_sandbox && !has_conflict && cpuset != world_.contested_file) {
      insist(world_.values.at(cpuset) == world_.promised(pod).str(), "a repair is overdue", cpuset);
    }
  }
  if (world_.tuner == RepairWorld::Tuner::kNone && !has_conflict) {
    for (const std::string& file : {kHostIrq, kDefaultIrqMask, kRpsMask}) {
      insist(!cpus_in(file, world_.values.at(file)).intersects(world_.exclusive()),
             "a repair is overdue", file);
    }
  }
}

void RepairJudge::expect_masks_given_back() const {
  for (const auto& [file, original] : originals_) {
    insist(!is_mask(file) || is_same(file, world_.values.at(file), original),
           "it kept CPUs whose pod has gone", file);
  }
}

void RepairJudge::revert_and_compare() {
  forget_others_writes();
  Journal journal = must(Journal::open_to_revert(world_.files.path("state"), "boot-1"));
  const Reverted reverted =
      revert_all({&journal}, HostPaths::under(world_.files.root()), {.undoes_repairs = true});
  tally_["writes reverted"] += reverted.corrections.size();
  tally_["writes left alone by revert"] += reverted.left.size();
  for (const auto& [file, original] : originals_) {
    insist(is_same(file, world_.files.read(file), original), "revert did not undo a write", file);
  }
  for (const std::string& file : world_.files.take_touched()) {
    // Another program may have written the very value that the agent had.
    insist(last_written_.contains(file) &&
               is_same(file, world_.values.at(file), last_written_.at(file)),
           "revert overwrote another program's value", file);
  }
}

}  // namespace cpuwarden::test
