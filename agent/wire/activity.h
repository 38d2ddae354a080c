// /api/v1/cpus, /api/v1/activity, /api/v1/throttling and the routes about pods.
#pragma once

#include "agent/history/records.h"
#include "agent/report/view.h"

namespace cpuwarden {

struct CpuEntry : CpuReport {
  std::optional<Members<Duration>> seconds;  // by who used the CPU
};

struct CpusAnswer {
  CpuSet offline;
  std::vector<CpuEntry> cpus;
};

struct CpuActivity {
  std::optional<Members<double>> load;  // by who used the CPU
  std::optional<Duration> watched_for;
  std::optional<RecentStalls> stalls;
};

struct ActivityAnswer : NodeActivity {
  std::map<int, CpuActivity> cpus;
  std::optional<PodView> pod;  // only on a pod's route
};

struct ListedPod {
  PodName name;
  std::string uid;
};

struct PodsAnswer {
  std::vector<ListedPod> pods;
};

struct ContainerThrottling {
  std::string name;
  ThrottlingView throttling;
};

struct ThrottlingAnswer {
  ThrottlingView pod;
  std::vector<ContainerThrottling> containers;
};

void describe(Wire& wire, CpuEntry& cpu);
void describe(Wire& wire, CpusAnswer& answer);
void describe(Wire& wire, CpuActivity& cpu);
void describe(Wire& wire, Intruder& intruder);
void describe(Wire& wire, CpuInterrupts& interrupts);
void describe(Wire& wire, ThrottlingView& throttling);
void describe(Wire& wire, ContainerView& container);
void describe(Wire& wire, PodView& pod);
void describe(Wire& wire, ActivityAnswer& answer);
void describe(Wire& wire, ListedPod& pod);
void describe(Wire& wire, PodsAnswer& answer);
void describe(Wire& wire, ContainerThrottling& container);
void describe(Wire& wire, ThrottlingAnswer& answer);

}  // namespace cpuwarden
