#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/names.h"
#include "agent/base/time.h"
#include "agent/findings/kind.h"
#include "agent/findings/remedy.h"

namespace cpuwarden {

enum class Severity : std::uint8_t { kInfo, kWarning, kCritical };

inline constexpr auto kSeverityNames =
    std::to_array<std::string_view>({"info", "warning", "critical"});

inline std::string_view name_of(Severity severity) {
  return kSeverityNames.at(std::to_underlying(severity));
}

inline constexpr std::string_view kKubeletCpuLedger = "kubelet_cpu";
inline constexpr std::string_view kKubeletDraLedger = "kubelet_dra";
inline constexpr std::string_view kPowerLedger = "power_workload";
inline constexpr std::string_view kCrioLedger = "crio";
inline constexpr std::string_view kKubeletMemoryLedger = "kubelet_memory";
inline constexpr std::string_view kKubeletDeviceLedger = "kubelet_device";
inline constexpr std::string_view kKubeletConfigLedger = "kubelet_config";
inline constexpr std::string_view kKubeletResourcesLedger = "kubelet_resources";
inline constexpr std::string_view kCniLedger = "cni";

// Why the operator ignores a finding, and until when.
struct Silence {
  std::string reason;
  WallTime expires;

  bool operator==(const Silence&) const = default;
};

std::string id_of_key(std::uint64_t key);

struct Finding {
  // Identity. The check list fills in the first two.
  Kind kind{};
  std::string ledger;
  std::string subject;

  Severity severity = Severity::kWarning;
  CpuSet cpus;
  // With this set, each CPU has its own grace, and the message starts with the CPUs that have
  // outlasted it.
  bool per_cpu = false;
  std::string numa_node;
  std::string ns;
  std::string pod;
  std::string pod_uid;
  std::string container;
  std::string object;
  std::string resource;
  std::string expected;
  std::string actual;
  std::string writer;
  std::string message;
  Remedy remedy;
  // Of a finding about lost time: to whom, how much, and from when.
  std::string culprit;
  Duration lost{};
  WallTime lost_at;
  // The finding's grace starts again when this changes. If this is empty, `expected` is used.
  std::string steady;
  WallTime since;
  std::optional<Silence> ignored;

  // An ignored finding is shown, and has no other effect.
  [[nodiscard]] bool counts() const { return !ignored; }
  [[nodiscard]] std::uint64_t key() const;
  [[nodiscard]] std::string id() const { return id_of_key(key()); }
  [[nodiscard]] std::string full_message() const;
  void name_pod(const std::string& uid, const Names& names);
  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

// The optional text fields under their public names, for everything that writes or reads them.
struct FindingField {
  std::string_view name;
  std::string Finding::* member;
};

inline constexpr auto kFindingFields = std::to_array<FindingField>({
    {"ledger", &Finding::ledger},
    {"numa_node", &Finding::numa_node},
    {"namespace", &Finding::ns},
    {"pod", &Finding::pod},
    {"pod_uid", &Finding::pod_uid},
    {"container", &Finding::container},
    {"object", &Finding::object},
    {"resource", &Finding::resource},
    {"expected", &Finding::expected},
    {"actual", &Finding::actual},
    {"writer", &Finding::writer},
    {"culprit", &Finding::culprit},
});

// What it takes to time and to count a finding, without its text.
struct FindingDigest {
  std::uint64_t key = 0;
  // Hashes of these fields, each with the pod's UID. `steady` is zero if that field is empty.
  std::uint32_t expected = 0;
  std::uint32_t steady = 0;
  Severity severity = Severity::kWarning;
  bool ignored = false;

  static FindingDigest of(const Finding& finding);
};

// Open findings that are past the bound, and so are only counted.
struct OmittedFindings {
  Kind kind{};
  Severity severity = Severity::kWarning;
  bool ignored = false;
  std::size_t count = 0;

  bool operator==(const OmittedFindings&) const = default;
};

// What one check saw in one audit. Its findings have yet to outlast `grace`.
struct CheckResult {
  Kind kind{};
  std::string ledger;
  std::string skipped_because;  // empty if the check ran
  bool blind = false;           // skipped for an error, not for something this node doesn't have
  bool retired = false;         // skipped for good, so the check's open findings close
  Duration grace{};
  // When the API's objects were last known to be current. Unset if it used no cache of them.
  std::optional<Instant> confirmed_at;
  std::vector<Finding> findings;
  std::vector<FindingDigest> digests;  // of the findings past the bound

  [[nodiscard]] bool ran() const { return skipped_because.empty(); }
  // Stores the findings, and gives them this check's kind and ledger.
  void set_findings(std::vector<Finding> found);
};

}  // namespace cpuwarden
