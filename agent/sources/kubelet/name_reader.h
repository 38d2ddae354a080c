#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/io/host_paths.h"
#include "agent/sources/kubelet/name_update.h"

namespace cpuwarden {

// Names pods and containers, from the kubelet's logs and from the pods' specs.
class NameReader {
 public:
  explicit NameReader(HostPaths paths) : paths_(std::move(paths)) {}

  // False after the last part. Nothing else may change the snapshot's names until then.
  bool read_part(Snapshot& snapshot);

 private:
  enum class Part : std::uint8_t { kPodFolders, kLinks, kSpecs };

  HostPaths paths_;
  Part next_ = Part::kPodFolders;
  std::optional<NameUpdate> update_;
  Status logs_;
  std::vector<std::string> wanted_;  // empty while all names are read
};

}  // namespace cpuwarden
