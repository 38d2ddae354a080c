// Why a pod may jitter, as far as its node's agent can tell.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "agent/report/view.h"

namespace cpuwarden {

enum class Rating : std::uint8_t {
  kOk,       // measured, and harmless
  kNote,     // may add jitter, with no sign that it does now
  kHarm,     // is costing the pod time now
  kIgnored,  // would be a fault, but for the ignore file
  kUnknown,  // not measured
};

inline constexpr auto kRatingNames =
    std::to_array<std::string_view>({"ok", "note", "harm", "ignored", "unknown"});

inline std::string_view name_of(Rating rating) {
  return kRatingNames.at(std::to_underlying(rating));
}

// One possible source of jitter.
struct Aspect {
  std::string_view id;
  std::string_view title;
  Rating rating = Rating::kUnknown;
  std::string summary;  // a sentence that can stand alone as the cause
  std::vector<std::string> details;
  Remedy remedy;
  double loss = 0;  // the share of its time that the pod lost, where that can be measured
};

struct Diagnosis {
  Rating rating = Rating::kUnknown;  // ok only if every aspect is, and no finding is open
  std::vector<Aspect> aspects;
  std::vector<FindingView> findings;  // about the pod or its CPUs
  std::string_view cause;             // an aspect's id, if one does harm
  std::string conclusion;
  Remedy remedy;
  Verdict lost_time;
};

Diagnosis diagnose(const MachineView& machine, const PodView& pod);

// Of a time in the past, only the lost time and the findings are known.
Diagnosis diagnose_past(const Verdict& verdict, std::vector<std::string> details,
                        std::vector<FindingView> findings);

}  // namespace cpuwarden
