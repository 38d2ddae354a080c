#include "agent/sources/cni/cni_reader.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// host-local creates a file before it fills it.
constexpr Duration kTimeToFill = 1min;
constexpr std::size_t kMostAddresses = 1'000'000;

struct NetworkConfig {
  bool primary = false;
  std::vector<AddressRange> ranges;
};

// The runtime uses the first file by name. Podman and nerdctl keep theirs in the same folder.
std::map<std::string, NetworkConfig> read_configs(const std::string& folder) {
  std::map<std::string, NetworkConfig> configs;
  bool first = true;
  for (const FolderEntry& entry : list_folder(folder).value_or(std::vector<FolderEntry>{})) {
    const std::string_view extension = split(entry.name, '.').back();
    if (extension != "conf" && extension != "conflist" && extension != "json") {
      continue;
    }
    const auto config =
        Document::parse(read_file(folder + "/" + entry.name, kMebibyte).value_or(""));
    if (config && (*config)["name"].text() != "podman" && !(*config)["nerdctlID"]) {
      configs.try_emplace((*config)["name"].text(), std::exchange(first, false),
                          ranges_in_config(config->root()));
    }
  }
  return configs;
}

class NetworkScan {
 public:
  NetworkScan(std::string folder, std::string cache_folder, NetworkConfig config)
      : folder_(std::move(folder)),
        cache_folder_(std::move(cache_folder)),
        ranges_(std::move(config.ranges)),
        network_{.for_pods = config.primary, .primary = config.primary} {}

  Result<CniNetwork> run(const SandboxIds& live, WallTime filled_by) {
    const Status walked = walk_folder(folder_, [&](const FolderEntry& entry) {
      const auto address =
          parse_address(entry.name);  // this leaves out `lock` and `last_reserved_ip.0`
      if (address && held_.size() < kMostAddresses) {
        held_.push_back(*address);
        if (held_.size() <= CniReader::kMostAddressFiles) {
          read_address(entry, live, filled_by);
        }
      }
    });
    if (!walked || !status_) {
      return propagate(walked ? status_ : walked);
    }
    std::ranges::sort(network_.unmatched, {}, &HeldAddress::address);
    if (!network_.unmatched.empty()) {
      measure_room();
      network_.live_addresses = std::move(live_);
    }
    return std::move(network_);
  }

 private:
  // An empty file that is newer than `filled_by` may yet get its id.
  void read_address(const FolderEntry& file, const SandboxIds& live, WallTime filled_by) {
    HeldAddress held{.address = file.name, .path = folder_ + "/" + file.name};
    const auto text = read_value(held.path);
    if (!text) {
      status_ = text.error().code == EACCES ? propagate(text) : status_;
      return;
    }
    const auto fields = words(*text);  // the id, and in newer files the interface
    if (fields.empty()) {
      if (const auto info = file_info(held.path); info && info->modified <= filled_by) {
        network_.unmatched.push_back(std::move(held));
      }
      return;
    }
    held.sandbox_id = fields.front();
    if (!CniReader::is_sandbox_id(held.sandbox_id) || fields.back().contains('/')) {
      return;  // damaged, or another runtime's kind of id
    }
    const std::string cached = fmt::format("{}-{}-{}", split(folder_, '/').back(), held.sandbox_id,
                                           fields.size() > 1 ? fields[1] : "eth0");
    if (live.contains(held.sandbox_id)) {
      network_.for_pods = true;
      live_result_ = cached;
      live_.push_back(file.name);
    } else {
      held.record = learn_from(cached);
      held.modified = file_info(held.path).value_or(FileInfo{.modified = WallTime::max()}).modified;
      network_.for_pods = network_.for_pods || !held.record.pod.ns.empty() ||
                          (!held.record.foreign && is_multus_interface(fields.back()));
      network_.unmatched.push_back(std::move(held));
    }
  }

  // Plugins such as flannel's hand host-local a subnet that no config file shows.
  SandboxRecord learn_from(const std::string& cached_result) {
    const std::string own = cache_folder_ + "/" + cached_result;
    CachedResult cached = read_cached_result(
        exists(own) ? own : multus_folder_beside(cache_folder_) + "/" + cached_result);
    if (ranges_.empty()) {
      ranges_ = std::move(cached.subnets);
    }
    return cached.record;
  }

  void measure_room() {
    learn_from(live_result_);
    for (const AddressRange& range : ranges_) {
      const auto taken = static_cast<std::uint64_t>(
          std::ranges::count_if(held_, [&](Address address) { return range.contains(address); }));
      for (HeldAddress& held : network_.unmatched) {
        if (range.contains(parse_address(held.address).value_or(0))) {
          held.room = range.size() - std::min(taken, range.size());
        }
      }
    }
  }

  std::string folder_;
  std::string cache_folder_;
  std::vector<AddressRange> ranges_;
  CniNetwork network_;
  std::vector<Address> held_;
  std::vector<std::string> live_;
  std::string live_result_;
  Status status_;
};

}  // namespace

std::string CniReader::cache_folder() const {
  return exists(paths_.cni_cache + "/results") ? paths_.cni_cache + "/results" : paths_.cni_cache;
}

std::string CniReader::on_host(const std::string& path) const {
  return path.starts_with(paths_.rootfs + "/") ? path.substr(paths_.rootfs.size()) : path;
}

Status CniReader::read_networks(const SandboxIds& live, WallTime filled_by, Cni& cni) const {
  const auto folders = list_folder(paths_.cni_networks, Listing::kFolders);
  if (!folders) {
    return propagate(folders);
  }
  const auto configs = read_configs(paths_.rootfs + "/etc/cni/net.d");
  for (const FolderEntry& folder : *folders) {
    NetworkScan scan(paths_.cni_networks + "/" + folder.name, cache_folder(),
                     value_in(configs, folder.name));
    auto network = scan.run(live, filled_by);
    if (!network && network.error().code != ENOENT) {
      return propagate(network);
    }
    for (HeldAddress& held :
         (cni.networks[folder.name] = std::move(network).value_or(CniNetwork{})).unmatched) {
      held.path = on_host(held.path);
    }
  }
  return {};
}

Result<Cni> CniReader::read(const SandboxIds& live, Now now, bool waits) {
  Cni cni;
  const Status networks =
      read_networks(live, waits ? now.wall - kTimeToFill : WallTime::max(), cni);
  if (!networks && networks.error().code != ENOENT) {
    return propagate(networks);
  }
  if (now.monotonic >= cache_due_) {
    auto cache = read_cni_cache(cache_folder(), live);
    if (!cache && (cache.error().code != ENOENT || !networks)) {
      return propagate(cache);
    }
    cache_ = std::move(cache).value_or(CniCache{});
    cache_.path = on_host(cache_folder());
    const std::string multus = multus_folder_beside(cache_folder());
    multus_cache_ = read_cni_cache(multus, live).value_or(CniCache{});
    multus_cache_.path = on_host(multus);
    cache_due_ =
        cache_.unread + multus_cache_.unread > 0 ? now.monotonic + kLargeCacheInterval : Instant{};
  }
  cni.cache = cache_;
  cni.multus_cache = multus_cache_;
  return cni;
}

}  // namespace cpuwarden
