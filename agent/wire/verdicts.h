// /api/v1/preflight, /api/v1/doctor, /api/v1/isolation and /api/v1/admission.
#pragma once

#include "agent/findings/remedy.h"
#include "agent/io/wire.h"
#include "agent/report/admission.h"

namespace cpuwarden {

struct LedgerVerdict {
  std::vector<std::string> refusals;
  std::vector<std::string> doubts;
  std::string advice;
};

struct PreflightAnswer {
  std::string verdict;
  Members<LedgerVerdict> ledgers;
  std::vector<std::string> unjudged;
};

struct NeedView {
  std::string group;
  std::string name;
  std::string state;
  std::string detail;
  std::string remedy;
};

struct DoctorAnswer {
  std::string version;
  std::string node;
  bool is_ok = false;
  std::vector<NeedView> needs;
};

struct SettingView {
  std::string resource;
  std::string state;  // ok, unknown or gap
  std::string severity;
  CpuSet cpus;
  std::string message;
  Remedy remedy;
  std::optional<Duration> age;
  std::string error;  // why it could not be read
};

struct IsolationAnswer {
  std::string node;
  CpuSet exclusive;
  CpuSet housekeeping;
  std::string error;
  std::vector<SettingView> settings;
};

struct AdmissionAnswer : AdmissionState {
  std::vector<std::vector<int>> places;  // each has a CPU, its core, its socket and its NUMA node
};

void describe(Wire& wire, LedgerVerdict& ledger);
void describe(Wire& wire, PreflightAnswer& answer);
void describe(Wire& wire, NeedView& need);
void describe(Wire& wire, DoctorAnswer& answer);
void describe(Wire& wire, SettingView& setting);
void describe(Wire& wire, IsolationAnswer& answer);
void describe(Wire& wire, MemoryTable& table);
void describe(Wire& wire, MemoryNode& node);
void describe(Wire& wire, DeviceGroup& group);
void describe(Wire& wire, DevicePool& pool);
void describe(Wire& wire, AdmissionAnswer& answer);

}  // namespace cpuwarden
