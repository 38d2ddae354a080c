#include "agent/sources/cni/source.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json_writer.h"
#include "agent/node/derive/sandboxes.h"
#include "agent/sources/cni/cni_cache.h"
#include "agent/sources/cni/cni_reader.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"

namespace cpuwarden {
namespace {

std::vector<FolderEntry> entries_of(const std::string& folder, Listing listing = {}) {
  return list_folder(folder, listing).value_or(std::vector<FolderEntry>{});
}

Result<Document> read_json(const std::string& path) {
  return Document::parse(read_file(path, kMebibyte).value_or(""));
}

// A network's config may hold tokens and paths, so only its name, order and ranges are kept.
void add_ranges(Capture& capture) {
  const std::vector<KeptField> range = {{"subnet"}, {"rangeStart"}, {"rangeEnd"}, {"gateway"}};
  std::vector<KeptField> ipam = range;
  ipam.push_back({"ranges", only(range)});
  const JsonRewrite network = only({{"name", capture.renamed(NameOf::kNetwork)},
                                    {"ipam", only(ipam)},
                                    {"plugins", only({{"ipam", only(ipam)}})}});
  const std::string folder = capture.options.paths.rootfs + "/etc/cni/net.d/";
  for (int rank = 0; const FolderEntry& entry : entries_of(folder)) {
    const std::string_view extension = split(entry.name, '.').back();
    if (extension != "conf" && extension != "conflist" && extension != "json") {
      continue;
    }
    if (const auto config = read_json(folder + entry.name); config && !(*config)["nerdctlID"]) {
      capture.tar.add_file(fmt::format("etc/cni/net.d/{:03}-ranges.json", rank++),
                           network(config->root()));
    }
  }
}

std::string address_file(std::string_view text, Capture& capture) {
  const auto fields = words(text);
  if (fields.empty()) {
    return "";
  }
  if (!CniReader::is_sandbox_id(fields.front()) || fields.back().contains('/')) {
    return "not-a-sandbox";
  }
  return fmt::format("{}\r\n{}", fields.front(),
                     capture.names.of(NameOf::kInterface, fields.size() > 1 ? fields[1] : ""));
}

void add_addresses(Capture& capture) {
  const std::string& networks = capture.options.paths.cni_networks;
  capture.tar.add_folder("var/lib/cni/networks");
  for (const FolderEntry& network : entries_of(networks, Listing::kFolders)) {
    const std::string folder =
        "var/lib/cni/networks/" + capture.names.of(NameOf::kNetwork, network.name);
    for (const FolderEntry& entry : entries_of(networks + "/" + network.name)) {
      const std::string path = fmt::format("{}/{}/{}", networks, network.name, entry.name);
      const auto info = file_info(path);  // an empty file is a leak only once it is old
      if (const auto text = parse_address(entry.name) ? read_value(path) : fail("no address");
          text && info) {
        capture.tar.add_file(folder + "/" + entry.name, address_file(*text, capture),
                             info->modified);
      }
    }
  }
}

// <network>-<id>-<interface>. Empty for any other name.
std::string result_name(std::string_view name, Capture& capture) {
  const auto parts = split(name, '-');
  const auto id = std::ranges::find_if(parts, CniReader::is_sandbox_id);
  if (id == parts.end()) {
    return {};
  }
  return fmt::format(
      "{}-{}-{}", capture.names.of(NameOf::kNetwork, join(std::span(parts.begin(), id), "-")), *id,
      capture.names.of(NameOf::kInterface, join(std::span(id + 1, parts.end()), "-")));
}

// The real file also holds the network's whole config and the pod's annotations, which are left
// out.
std::string cached_result(const std::string& path, Capture& capture) {
  const auto pod_arguments = [&](Json /*all*/) {
    const SandboxRecord record = read_cached_result(path).record;
    const auto pair = [](std::string_view key, const std::string& value) {
      return json_array({json_string(key), json_string(value)});
    };
    return json_array(
        {pair("K8S_POD_UID", record.pod_uid),
         pair("K8S_POD_NAMESPACE", capture.names.of(NameOf::kNamespace, record.pod.ns)),
         pair("K8S_POD_NAME", capture.names.of(NameOf::kPod, record.pod.name))});
  };
  const auto result = read_json(path);
  return result ? only({{"kind"},
                        {"cniArgs", pod_arguments},
                        {"result", only({{"ips", only({{"address"}})}})}})(result->root())
                : "";
}

void add_results(const std::string& folder, const std::string& to, Capture& capture) {
  std::ignore = walk_folder(folder, [&](const FolderEntry& entry) {
    if (const std::string name = result_name(entry.name, capture); !name.empty()) {
      capture.tar.add_file(to + name, cached_result(folder + "/" + entry.name, capture));
    }
  });
}

void add_cache(Capture& capture) {
  const std::string& given = capture.options.paths.cni_cache;
  const std::string folder = exists(given + "/results") ? given + "/results" : given;
  add_results(folder, "var/lib/cni/results/", capture);
  add_results(multus_folder_beside(folder), "var/lib/cni/multus/results/", capture);
}

void capture_cni(Capture& capture) {
  if (capture.sources.ok(Source::kCni)) {
    add_ranges(capture);
    add_addresses(capture);
    add_cache(capture);
  }
}

SourceReader cni_reader(const SourceOptions& options) {
  return [reader = CniReader(options.paths)](Snapshot& snapshot) mutable {
    store_reading(
        reader.read(Sandboxes(snapshot).with_cgroup(), snapshot.now, snapshot.settings.grace > 0s),
        snapshot.cni, snapshot.sources[Source::kCni]);
  };
}

}  // namespace

SourceModule cni_source() {
  return {
      .source = Source::kCni,
      .make_detail_reader = cni_reader,
      .capture = capture_cni,
      .advice = {
          .remedy =
              "Let the agent read /var/lib/cni, or set --path.cni-cache and --path.cni-networks.",
          .exists_only = "where /var/lib/cni is in use and mounted"}};
}

}  // namespace cpuwarden
