#pragma once

#include <algorithm>

#include "agent/client/diagnosis/diagnosis.h"
#include "tests/support/node_files.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {

// A poller on a whole core, with everything measured and nothing wrong.
struct ExplainedScene : ServedScene {
  using enum UsedBy;

  ExplainedScene() {
    manage_memory();
    start("web", "0-1,4-7");
    give_poller("2-3");
    demands = {{"dpdk", {2, 0}}, {"web", {0.5, 0.001}}};
  }

  void give_poller(std::string_view list) {
    cpu_ledger.default_set = topology.online;
    pin("dpdk", list).set_epp(list, "performance").start("web", cpu_ledger.default_set.str());
    details("dpdk") = {{.quota = CfsQuota{}, .throttled_periods = 0}, {}, {{0, 900 * kMi}}};
    pod_details("dpdk") = {.quota = CfsQuota{}, .throttled_periods = 0};
    loads.clear();
    for (const int cpu : cpus(list)) {
      loads[cpu] = {{kOwner, 1}};
      interrupts[cpu] = {.counts = {{"timer", 1}}, .time = {{"irq", 1h}, {"steal", 1h}}};
    }
  }

  void intrude(UsedBy by, Duration total, Duration longest) {
    intrusions.push_back({.cpu = 2,
                          .by = by,
                          .account = by == kPod ? Account{uid_of("web"), id_of("web")} : Account{},
                          .process = by == kPod ? "hog" : "kworker/2:1",
                          .stays = 9,
                          .total = total,
                          .longest = longest,
                          .last_seen = now.monotonic + 5s});
  }

  void stall_by(const Culprit& culprit, Duration total, Duration longest = 0s, Duration ago = 10s) {
    if (total > 0s) {
      stalls[2].culprits.push_back({culprit, {2}, total, 9});
    }
    if (longest > 0s) {
      stalls[2].longest.push_back({now.wall - ago, longest, 2, {}, "app", culprit});
    }
  }

  // In the minute up to the next audit.
  void wait_for(const std::string& victim, WaitCause cause, Duration time,
                const std::string& culprit = "") {
    auto reading = std::make_shared<WaitReading>(
        recent_waits.empty() ? WaitReading{now.monotonic + 15s, 1min} : *recent_waits.front());
    const auto party = [&](const std::string& name) {
      return std::make_shared<WaitParty>(
          WaitParty{.pod = {"default", name}, .is_pinned = name == "dpdk"});
    };
    ContainerWaits& waits = reading->containers.emplace_back(
        ContainerWaits{{.ran = recent_waits.empty() ? 30s : 0s}, party(victim)});
    waits.causes.at(std::to_underlying(cause)) = time;
    if (!culprit.empty()) {
      waits.add({cause, party(culprit), false, time});
    }
    recent_waits = {reading};
  }

  // After one more audit.
  const Diagnosis& explain(const std::string& name = "dpdk", std::string_view ignored_kind = "") {
    audit();
    MachineView view = machine("/api/v1/pods/default/" + name);
    for (FindingView& finding : view.findings) {
      finding.ignored = finding.kind_name == ignored_kind;
    }
    return diagnosis = diagnose(view, pod(name));
  }

  [[nodiscard]] std::string_view rating_of(std::string_view id) const {
    return name_of(std::ranges::find(diagnosis.aspects, id, &Aspect::id)->rating);
  }

  Diagnosis diagnosis;
};

}  // namespace cpuwarden::test
