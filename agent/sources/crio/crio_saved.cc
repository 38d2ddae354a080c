#include "agent/sources/crio/crio_saved.h"

#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/common/run_folder.h"

namespace cpuwarden {

Result<std::vector<SavedTuning>> read_crio_saved(const HostPaths& paths) {
  const std::string folder = run_folder(paths, "crio/cpu");
  const auto entries = list_folder(folder, Listing::kFolders);
  std::vector<SavedTuning> saved;
  if (!entries) {
    // The folder comes only with the first saved setting.
    const bool has_saved_none = entries.error().code == ENOENT && exists(run_folder(paths, "crio"));
    return has_saved_none ? Result<std::vector<SavedTuning>>(saved) : propagate(entries);
  }
  for (const FolderEntry& entry : *entries) {
    std::string_view number = entry.name;
    const int cpu = strip_prefix(number, "cpu") ? parse_number<int>(number).value_or(-1) : -1;
    if (cpu < 0 || cpu >= CpuSet::kLimit) {
      continue;
    }
    for (const auto& [resource, file] : {std::pair{"governor", "cpufreq/scaling_governor"},
                                         {"resume_latency", "power/pm_qos_resume_latency_us"}}) {
      const auto value = read_value(fmt::format("{}/{}/{}", folder, entry.name, file));
      if (!value && value.error().code != ENOENT) {
        return propagate(value);
      }
      if (value && !value->empty()) {
        saved.push_back({.cpu = cpu, .resource = resource, .value = *value});
      }
    }
  }
  return saved;
}

}  // namespace cpuwarden
