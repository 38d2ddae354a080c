#include "agent/sources/host/numa_memory.h"

#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

Result<NumaMemory> read_node(const std::string& folder) {
  const auto meminfo = read_file(folder + "/meminfo");
  if (!meminfo) {
    return propagate(meminfo);
  }
  const auto kibibytes = number_after(*meminfo, "MemTotal:");
  if (!kibibytes) {
    return fail("{}/meminfo has no MemTotal", folder);
  }
  NumaMemory node{.total = *kibibytes * 1024};
  const auto pools = list_folder(folder + "/hugepages", Listing::kFolders);
  if (!pools) {
    return pools.error().code == ENOENT ? Result<NumaMemory>(node) : propagate(pools);
  }
  for (const FolderEntry& pool : *pools) {
    const auto size = PageSize::from_sysfs(pool.name);
    const auto total = read_number(fmt::format("{}/hugepages/{}/nr_hugepages", folder, pool.name));
    const auto free = read_number(fmt::format("{}/hugepages/{}/free_hugepages", folder, pool.name));
    if (size && (!total || !free)) {
      return propagate(total ? free : total);
    }
    if (size) {
      node.hugepages[size->resource()] = {.total = *total * size->bytes,
                                          .free = *free * size->bytes};
    }
  }
  return node;
}

}  // namespace

Result<std::map<int, NumaMemory>> read_numa_memory(const HostPaths& paths) {
  const std::string folder = paths.sysfs + "/devices/system/node";
  const auto entries = list_folder(folder, Listing::kFolders);
  if (!entries) {
    return propagate(entries);
  }
  std::map<int, NumaMemory> nodes;
  for (const FolderEntry& entry : *entries) {
    std::string_view number = entry.name;
    const int id = strip_prefix(number, "node") ? parse_number<int>(number).value_or(-1) : -1;
    if (id < 0 || id >= CpuSet::kLimit) {
      continue;
    }
    auto node = read_node(folder + "/" + entry.name);
    if (!node) {
      return propagate(node);
    }
    nodes[id] = std::move(*node);
  }
  return nodes;
}

}  // namespace cpuwarden
