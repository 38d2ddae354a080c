// The series of pods and policies that `fit` is held against.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "tests/simulation/seeded_random.h"

namespace cpuwarden::test {

struct KubeletPolicies {
  std::string_view topology;
  std::string_view scope = "container";
  bool whole_cores_only = false;
};

inline constexpr auto kFitPolicies =
    std::to_array<KubeletPolicies>({{"single-numa-node"},
                                    {"single-numa-node", "pod", true},
                                    {"restricted"},
                                    {"best-effort"},
                                    {"none"}});
inline constexpr std::uint64_t kFitSeed = 1;
inline constexpr int kPodsForEachPolicy = 8;
inline constexpr std::size_t kMostPodsAtATime = 2;

// A Guaranteed pod, sized so that the lab's NUMA nodes soon fill. Its image does not exist, so no
// container ends and changes the ledgers.
std::string seeded_pod(const std::string& name, SeededRandom& random);
// One container that also asks for some of the lab's devices.
std::string seeded_device_pod(const std::string& name, SeededRandom& random);

}  // namespace cpuwarden::test
