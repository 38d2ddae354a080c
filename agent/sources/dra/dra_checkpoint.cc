#include "agent/sources/dra/dra_checkpoint.h"

#include <zlib.h>

#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/sources/kubelet/checkpoint_file.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kDraCheckpointVersion = "checkpoint.dra.kubelet.k8s.io/v1";

std::int64_t checksum_of(std::string_view data) {
  return static_cast<std::int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size()));
}

std::unexpected<Error> malformed(std::string why) {
  return std::unexpected(Error{std::move(why), kMalformed});
}

DraCheckpoint decode_entries(Json entries, Checksum checksum) {
  DraCheckpoint checkpoint{.checksum = checksum};
  for (const Json entry : entries.items()) {
    if (!entry["DriverState"][kDraCpuDriver]) {
      continue;
    }
    PreparedClaim& claim = checkpoint.cpu_claims[entry["ClaimUID"].text()];
    claim.name = entry["ClaimName"].text();
    for (const auto& [uid, nothing] : entry["PodUIDs"].members()) {
      claim.pod_uids.emplace(uid);
    }
  }
  return checkpoint;
}

}  // namespace

Result<DraCheckpoint> parse_dra_checkpoint(std::string_view text) {
  const auto outer = Document::parse(text);
  if (!outer) {
    return malformed(outer.error().message);
  }
  if (!(*outer)["Data"] && (*outer)["version"].text() == "v1") {
    return decode_entries((*outer)["entries"], Checksum::kUnverified);
  }
  if (!(*outer)["Data"].is_string()) {
    return fail("its format is unknown; upgrade cpuwarden");
  }
  const std::string data = (*outer)["Data"].text();
  const auto state = Document::parse(data);
  if (!state) {
    return malformed("Data: " + state.error().message);
  }
  if (const std::string version = (*state)["apiVersion"].text(); version != kDraCheckpointVersion) {
    return fail("its version {} is unknown; upgrade cpuwarden", excerpt(version));
  }
  const bool is_intact = (*outer)["Checksum"].integer() == checksum_of(data);
  return decode_entries((*state)["ClaimInfoStateList"],
                        is_intact ? Checksum::kGood : Checksum::kBad);
}

std::string format_dra_checkpoint(const DraCheckpoint& checkpoint) {
  std::vector<std::string> entries;
  for (const auto& [uid, claim] : checkpoint.cpu_claims) {
    JsonObject pods;
    for (const std::string& pod : claim.pod_uids) {
      pods.object(pod, {});
    }
    entries.push_back(JsonObject()
                          .text("ClaimUID", uid)
                          .text("ClaimName", claim.name)
                          .object("PodUIDs", pods)
                          .object("DriverState", JsonObject().object(kDraCpuDriver, {}))
                          .str());
  }
  if (checkpoint.checksum == Checksum::kUnverified) {
    return JsonObject().text("version", "v1").raw("entries", json_array(entries)).str();
  }
  const std::string data = JsonObject()
                               .text("kind", "DRACheckpoint")
                               .text("apiVersion", kDraCheckpointVersion)
                               .raw("ClaimInfoStateList", json_array(entries))
                               .str();
  return JsonObject()
      .text("Data", data)
      .number("Checksum", checksum_of(data) + (checkpoint.checksum == Checksum::kGood ? 0 : 1))
      .str();
}

}  // namespace cpuwarden
