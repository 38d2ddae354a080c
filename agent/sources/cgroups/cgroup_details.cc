#include "agent/sources/cgroups/cgroup_details.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/node/derive/grants.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

// `path` and its ancestors, up to but not including `top`.
std::vector<std::string> levels(std::string path, const std::string& top) {
  std::vector<std::string> all = {path};
  while (path.resize(path.rfind('/')), path.size() > top.size() && path.starts_with(top)) {
    all.push_back(path);
  }
  return all;
}

class LimitReader {
 public:
  explicit LimitReader(const CgroupLayout& layout) : layout_(layout) {}

  // Under crun a container has two cgroup levels. The inner one's quota applies, if it has one.
  void read_quota(const std::vector<std::string>& paths, bool with_throttling,
                  CgroupDetails& details) {
    for (int level = 0; const std::string& path : paths) {
      if (!details.quota || details.quota->is_unlimited()) {
        details.quota = quota_of(path);
        details.quota_level = details.quota.value_or(CfsQuota{}).is_unlimited() ? 0 : level;
      }
      ++level;
      const auto periods = with_throttling
                               ? number_after(read("cpu", path, "cpu.stat"), "nr_throttled")
                               : std::nullopt;
      if (periods) {
        details.throttled_periods = details.throttled_periods.value_or(0) + *periods;
      }
    }
  }

  void read_weight(const std::string& path, CgroupDetails& details) {
    if (const auto value = parse_number<std::int32_t>(
            read("cpu", path, layout_.v1 ? "cpu.shares" : "cpu.weight"))) {
      details.weight = {*value, layout_.v1};
    }
  }

  void read_mems(const std::string& path, ContainerDetails& details) {
    if (const CpuSet mems = effective(path, "mems"); !mems.empty()) {
      details.mems = mems;
    }
  }

  std::vector<AncestorCpuset> read_ancestors(const std::string& pod_path) {
    std::vector<AncestorCpuset> ancestors;
    for (const std::string& path : levels(pod_path, "")) {
      ancestors.insert(ancestors.begin(), {path, effective(path, "cpus"), effective(path, "mems")});
    }
    return ancestors;
  }

  // v2 has "anon N0=<bytes> ...", and v1 "hierarchical_anon=<pages> N0=<pages> ...".
  void read_anonymous(const std::string& path, ContainerDetails& details) {
    const Bytes unit = layout_.v1 ? sysconf(_SC_PAGESIZE) : 1;
    for (const std::string text = read("memory", path, "memory.numa_stat");
         const std::string_view line : split(text, '\n')) {
      if (!line.starts_with("anon ") && !line.starts_with("anon=") &&
          !line.starts_with("hierarchical_anon=")) {
        continue;
      }
      for (std::string_view field : words(line)) {
        const auto sides =
            strip_prefix(field, "N") ? split(field, '=') : std::vector{std::string_view{}};
        if (const auto node = parse_number<int>(sides.front())) {
          details.anonymous[*node] = unit * parse_number<Bytes>(sides.back()).value_or(0);
        }
      }
    }
  }

  // Pages are limited both when reserved and when touched; the lower limit decides.
  void read_hugetlb(const std::vector<std::string>& paths, const HugePageGrants::ByResource& grants,
                    CgroupDetails& details) {
    for (const auto& [resource, granted] : grants) {
      const std::string token =
          PageSize::from_resource(resource).value_or(PageSize{}).cgroup_token();
      for (const std::string& path : paths) {
        for (const char* kind : {"", "rsvd."}) {
          const auto limit = parse_number<Bytes>(read(
              "hugetlb", path,
              fmt::format("hugetlb.{}.{}{}", token, kind, layout_.v1 ? "limit_in_bytes" : "max")));
          const HugetlbLimit* lowest = find_in(details.hugetlb, resource);
          if (limit && (lowest == nullptr || *limit < lowest->bytes)) {
            details.hugetlb[resource] = {.bytes = *limit, .cgroup = path};
          }
        }
      }
    }
  }

  // On cgroup v1 the period is a second file. Without a quota, only a repair has a use for it.
  void set_needs_periods(bool needs) { needs_periods_ = needs; }
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  // Empty if the cgroup has gone or the controller is off.
  std::string read(std::string_view controller, const std::string& path, std::string_view file) {
    auto text = read_value(fmt::format("{}{}/{}", layout_.folder_of(controller), path, file));
    if (!text && text.error().code != ENOENT && text.error().code != ENODEV) {
      status_ = propagate(text);
    }
    return std::move(text).value_or("");
  }

  CpuSet effective(const std::string& path, const std::string& set) {
    const std::string file =
        layout_.v1 ? "cpuset.effective_" + set : "cpuset." + set + ".effective";
    return CpuSet::parse(read("cpuset", path, file)).value_or(CpuSet{});
  }

  std::optional<CfsQuota> quota_of(const std::string& path) {
    std::string text = read("cpu", path, layout_.v1 ? "cpu.cfs_quota_us" : "cpu.max");
    if (text == "-1" && !needs_periods_) {
      return CfsQuota{};
    }
    if (layout_.v1 && !text.empty()) {
      text += " " + read("cpu", path, "cpu.cfs_period_us");
    }
    const auto fields = words(text);
    const std::int64_t period =
        fields.size() == 2 ? parse_number<std::int32_t>(fields.back()).value_or(0) : 0;
    if (period <= 0) {
      return std::nullopt;
    }
    return CfsQuota{.quota_us = parse_number<std::int64_t>(fields.front()).value_or(-1),
                    .period_us = period};
  }

  const CgroupLayout& layout_;
  bool needs_periods_ = false;
  Status status_;
};

void read_container(const std::string& uid, const std::string& name, const Snapshot& snapshot,
                    const std::string& pod_path, const HugePageGrants& grants,
                    ContainerCgroup& container, LimitReader& reader) {
  const auto paths = levels(container.path, pod_path.empty() ? container.path : pod_path);
  const bool is_pinned = snapshot.claims.entry(uid, name) != nullptr;
  if (is_pinned || pod_spec(snapshot, uid) != nullptr) {
    reader.read_quota(paths, is_pinned, container.details);
  }
  if (pod_spec(snapshot, uid) != nullptr) {
    reader.read_weight(paths.back(), container.details);
  }
  if (!snapshot.memory_ledger.nodes_of(uid, name).empty()) {
    reader.read_mems(container.path, container.details);
  }
  if (snapshot.numa_memory.size() > 1 && !home_nodes(snapshot, snapshot, uid, name).empty()) {
    reader.read_anonymous(container.path, container.details);
  }
  reader.read_hugetlb(paths, value_in(grants.containers, name), container.details);
}

bool lacks_cpus_or_mems(const std::string& uid, const std::string& name,
                        const ContainerCgroup& container, const Snapshot& snapshot) {
  const CpuSet* pinned = snapshot.claims.entry(uid, name);
  const CpuSet cpus =
      (pinned != nullptr ? *pinned : snapshot.claims.shared) & snapshot.topology.online;
  const CpuSet mems = snapshot.memory_ledger.nodes_of(uid, name);
  return !container.cpus.value_or(cpus).covers(cpus) ||
         !container.details.mems.value_or(mems).covers(mems);
}

bool has_cpu_limit(const Pod* pod) {
  return pod != nullptr && (pod->pod_limits.contains("cpu") ||
                            std::ranges::any_of(pod->containers, [](const Container& container) {
                              return container.limits.contains("cpu");
                            }));
}

std::uint64_t count_folders(const std::string& folder) {
  std::uint64_t count = 1;
  for (const auto& child :
       list_folder(folder, Listing::kFolders).value_or(std::vector<FolderEntry>{})) {
    count += count_folders(folder + "/" + child.name);
  }
  return count;
}

}  // namespace

Status read_cgroup_details(const CgroupLayout& layout, Snapshot& snapshot) {
  LimitReader reader(layout);
  for (auto& [uid, pod] : snapshot.cgroups) {
    const HugePageGrants grants = hugepage_grants(snapshot, snapshot.memory_ledger, uid);
    reader.set_needs_periods(has_cpu_limit(pod_spec(snapshot, uid)));
    bool is_narrowed = false;
    for (auto& [id, container] : pod.containers) {
      if (const std::string name = snapshot.names.container(id);
          !name.empty() && container.has_tasks) {
        read_container(uid, name, snapshot, pod.path, grants, container, reader);
        is_narrowed = is_narrowed || lacks_cpus_or_mems(uid, name, container, snapshot);
      }
    }
    if (pod.path.empty()) {
      continue;
    }
    if (is_narrowed) {
      pod.ancestors = reader.read_ancestors(pod.path);
    }
    const bool is_pinned = snapshot.claims.pods.contains(uid);
    const bool has_spec = pod_spec(snapshot, uid) != nullptr;
    CgroupDetails details;
    if (is_pinned || has_spec) {
      reader.read_quota({pod.path}, is_pinned, details);
    }
    if (has_spec) {
      reader.read_weight(pod.path, details);
    }
    reader.read_hugetlb(levels(pod.path, ""), grants.pod, details);
    if (is_pinned || has_spec || !details.hugetlb.empty()) {
      pod.details = std::make_shared<const CgroupDetails>(std::move(details));
    }
  }
  return reader.status();
}

CgroupDetails read_throttling(const CgroupLayout& layout, const std::string& path,
                              const std::string& pod_path) {
  CgroupDetails details;
  LimitReader(layout).read_quota(levels(path, pod_path.empty() ? path : pod_path), true, details);
  return details;
}

std::optional<std::uint64_t> count_dying_cgroups(const CgroupLayout& layout,
                                                 const HostPaths& paths) {
  if (!layout.v1) {
    return number_after(read_file(layout.root + "/cgroup.stat").value_or(""),
                        "nr_dying_descendants");
  }
  for (const std::string table = read_file(paths.procfs + "/cgroups").value_or("");
       const std::string_view line : split(table, '\n')) {
    if (const auto row = words(line); row.size() > 2 && row.front() == "memory") {
      const std::uint64_t known = parse_number<std::uint64_t>(row[2]).value_or(0);
      return known - std::min(known, count_folders(layout.folder_of("memory")));
    }
  }
  return std::nullopt;
}

}  // namespace cpuwarden
