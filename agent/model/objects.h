// The API objects that concern one node.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/model/cpu_set.h"
#include "agent/model/pod.h"
#include "agent/model/source.h"
#include "agent/model/time.h"

namespace cpuwarden {

struct ObjectType {
  std::string group;  // empty for the core group
  std::string version;
  std::string kind;
  std::string resource;  // as URLs and roles name it; saved objects do not say

  bool operator==(const ObjectType& other) const {
    return group == other.group && version == other.version && kind == other.kind;
  }
};

struct ObjectRef {
  ObjectType type;
  std::string ns;
  std::string name;

  [[nodiscard]] std::string str() const { return type.kind + "/" + ns + "/" + name; }
  bool operator==(const ObjectRef&) const = default;
};

struct NodeObject {
  std::string uid;
  std::string boot_id;
  int kubelet_minor = 0;  // 34 for v1.34.3; zero if the Node does not say
  StringMap labels;
  bool labels_frozen = false;  // KubeVirt's labeller was told to skip it

  bool operator==(const NodeObject&) const = default;
};

// A limit of a power profile. With neither part set, it asks for nothing that we know of.
struct FrequencyLimit {
  std::optional<double> share;  // of the hardware's range, above its minimum
  long offset_khz = 0;          // from there, or from zero

  bool operator==(const FrequencyLimit&) const = default;
};

struct PowerProfile {
  ObjectRef ref;
  std::string spec_name;
  std::string epp;  // empty: whatever was there before
  std::string governor;
  FrequencyLimit min;
  FrequencyLimit max;

  bool operator==(const PowerProfile&) const = default;
};

struct ReservedPool {
  CpuSet cpus;
  std::string profile;  // may be empty

  bool operator==(const ReservedPool&) const = default;
};

// One pool of a power manager, in whichever dialect it was written.
struct PowerWorkload {
  ObjectRef ref;
  std::string profile;

  // An exclusive pool lists its CPUs.
  CpuSet cpus;
  std::string cpus_pointer;  // where, as a JSON pointer; empty if the list must not be edited

  // The shared pool is all others but the reserved ones.
  bool shared = false;
  StringMap node_selector;
  std::vector<ReservedPool> reserved;

  bool operator==(const PowerWorkload&) const = default;
};

struct Objects {
  std::optional<NodeObject> node;
  std::map<std::string, Pod> pods;  // by the kubelet's UID
  std::vector<PowerProfile> profiles;
  std::vector<PowerWorkload> workloads;

  bool operator==(const Objects&) const = default;
};

// Objects, and how far they can be trusted.
struct ObjectView {
  Objects objects;
  SourceStatus pods;
  SourceStatus power;
  bool live = false;                    // from the API server, not from files
  std::optional<Instant> confirmed_at;  // the API had no newer objects at this time

  bool operator==(const ObjectView&) const = default;
};

}  // namespace cpuwarden
