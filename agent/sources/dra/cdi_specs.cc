#include "agent/sources/dra/cdi_specs.h"

#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/json.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kCdiKind = "dra.k8s.io/cpu";
constexpr std::string_view kCpusetVariable = "DRA_CPUSET_";

bool is_named_as_ours(std::string_view name) {
  return name.starts_with("dra.k8s.io-cpu") || name == "dra.cpu.json";
}

Status add_device(Json device, ClaimedCpus& claims) {
  for (const Json variable : device["containerEdits"]["env"].items()) {
    const std::string assignment = variable.text();
    auto sides = split(assignment, '=');
    if (sides.size() == 2 && strip_prefix(sides.front(), kCpusetVariable)) {
      const auto cpus = CpuSet::parse(sides.back());
      if (!cpus) {
        return fail("{}; restart the dra.cpu driver", cpus.error().message);
      }
      claims[std::string(sides.front())] = *cpus;
      return {};
    }
  }
  return fail("device {} has no {}, so its format is unknown; upgrade cpuwarden",
              excerpt(device["name"].text()), kCpusetVariable);
}

// Another vendor's file gives no claims, whatever is wrong with it.
Result<ClaimedCpus> parse_spec(std::string_view name, std::string_view text) {
  if (!is_named_as_ours(name) && !text.contains(kCdiKind)) {
    return {};
  }
  const auto spec = Document::parse(text);
  if (!spec) {
    return fail("{}; restart the dra.cpu driver", spec.error().message);
  }
  if (const std::string kind = (*spec)["kind"].text(); kind != kCdiKind) {
    return is_named_as_ours(name) ? fail("its kind {} is unknown; upgrade cpuwarden", excerpt(kind))
                                  : Result<ClaimedCpus>{};
  }
  if (const std::string version = (*spec)["cdiVersion"].text();
      !version.starts_with("0.") && !version.starts_with("1.")) {
    return fail("its cdiVersion {} is unknown; upgrade cpuwarden", excerpt(version));
  }
  ClaimedCpus claims;
  for (const Json device : (*spec)["devices"].items()) {
    if (const Status added = add_device(device, claims); !added) {
      return propagate(added);
    }
  }
  return claims;
}

}  // namespace

Result<DraCpuLedger> CdiReader::read(const std::string& folder, WallTime now) {
  auto before = std::exchange(files_, {});
  const auto entries = list_folder(folder);
  if (!entries) {
    return propagate(entries);
  }
  DraCpuLedger ledger{.age = Duration::max()};
  for (const FolderEntry& entry : *entries) {
    if (entry.is_folder || !entry.name.ends_with(".json")) {
      continue;
    }
    ParsedFile<ClaimedCpus>& file = files_[entry.name] = std::move(before[entry.name]);
    const auto& claims = file.read(folder + "/" + entry.name, now, [&](std::string_view text) {
      return parse_spec(entry.name, text);
    });
    if (claims && !claims->empty()) {
      ledger.claims.insert(claims->begin(), claims->end());
      ledger.age = std::min(ledger.age, file.age(now));
    }
    const bool is_of_content = !claims && claims.error().code == 0;
    if (is_of_content ||
        (!claims && claims.error().code != ENOENT && is_named_as_ours(entry.name))) {
      return propagate(claims);
    }
  }
  return ledger;
}

std::string format_cdi_spec(const ClaimedCpus& claims) {
  std::vector<std::string> devices;
  for (const auto& [uid, cpus] : claims) {
    const std::string variable = fmt::format("{}{}={}", kCpusetVariable, uid, cpus.str());
    devices.push_back(
        JsonObject()
            .text("name", "claim-" + uid)
            .object("containerEdits", JsonObject().raw("env", json_array({json_string(variable)})))
            .str());
  }
  return JsonObject()
      .text("cdiVersion", "0.8.0")
      .text("kind", kCdiKind)
      .raw("devices", json_array(devices))
      .str();
}

}  // namespace cpuwarden
