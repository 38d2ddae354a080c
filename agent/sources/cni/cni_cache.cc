#include "agent/sources/cni/cni_cache.h"

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kIdLength = 64;

// A name is <network>-<id>-<interface>. The outer parts may hold dashes, so the id is found by its
// shape.
std::string_view sandbox_id_in(std::string_view name) {
  for (const std::string_view part : split(name, '-')) {
    if (part.size() == kIdLength && is_hex(part)) {
      return part;
    }
  }
  return {};
}

}  // namespace

CachedResult read_cached_result(const std::string& path) {
  const auto document = Document::parse(read_file(path, kMebibyte).value_or(""));
  if (!document || !(*document)["kind"]) {
    return {};
  }
  CachedResult cached;
  for (const Json pair : (*document)["cniArgs"].items()) {
    const auto sides = pair.items();
    const std::string key = sides.size() == 2 ? sides.front().text() : "";
    if (key == "K8S_POD_UID") {
      cached.record.pod_uid = sides.back().text();
    } else if (key == "K8S_POD_NAMESPACE") {
      cached.record.pod.ns = sides.back().text();
    } else if (key == "K8S_POD_NAME") {
      cached.record.pod.name = sides.back().text();
    }
  }
  // Podman passes a pod name, and no namespace.
  cached.record.foreign = cached.record.pod.ns.empty() && cached.record.pod_uid.empty();
  for (const Json ip : (*document)["result"]["ips"].items()) {
    if (const auto subnet = AddressRange::of_subnet(ip["address"].text())) {
      cached.subnets.push_back(*subnet);
    }
  }
  return cached;
}

std::string multus_folder_beside(const std::string& cache_folder) {
  return cache_folder.substr(0, cache_folder.rfind('/')) + "/multus/results";
}

Result<CniCache> read_cni_cache(const std::string& folder, const SandboxIds& live) {
  CniCache cache;
  const Status walked = walk_folder(folder, [&](const FolderEntry& entry) {
    const std::string_view id = sandbox_id_in(entry.name);
    if (id.empty() || live.contains(id)) {
      return;
    }
    if (cache.sampled.size() < kCniSample) {
      cache.sampled.emplace_back(id, read_cached_result(folder + "/" + entry.name).record);
    } else {
      ++cache.unread;
    }
  });
  return walked ? Result<CniCache>(std::move(cache)) : propagate(walked);
}

}  // namespace cpuwarden
