// What the kubelet's checkpoints have in common.
#pragma once

#include <algorithm>
#include <cerrno>
#include <string>
#include <string_view>

#include "agent/io/file.h"
#include "agent/io/json.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/kubelet/checksum.h"

namespace cpuwarden {

// The code of an error for a file that was read, and that the kubelet could not load either.
inline constexpr int kMalformed = EBADMSG;

inline constexpr std::size_t kMostCheckpointBytes = 4 * kMebibyte;
inline constexpr std::size_t kMostCheckpointEntries = CpuSet::kLimit;

inline Status check_entry_count(Json state) {
  std::size_t entries = state["podEntries"].members().size();
  for (const auto& [uid, containers] : state["entries"].members()) {
    entries += containers.members().size();
  }
  if (entries > kMostCheckpointEntries) {
    return std::unexpected(Error{
        fmt::format("it has more than the limit of {} entries; check that it is the right file",
                    kMostCheckpointEntries),
        EFBIG});
  }
  return {};
}

// The formats carry no version. In the latest, `data` holds the state as JSON in a string, and the
// fields beside it are only for a downgrade.
template <typename Ledger>
Result<Ledger> parse_checkpoint(std::string_view text, Result<Ledger> (*decode)(Json),
                                Checksum (*verify)(Json)) {
  const auto outer = Document::parse(text);
  const auto state =
      outer && has_data(outer->root()) ? Document::parse((*outer)["data"].text()) : outer;
  const Status fits = state ? check_entry_count(state->root()) : propagate(state);
  Result<Ledger> ledger = fits ? decode(state->root()) : propagate(fits);
  if (ledger) {
    ledger->checksum = verify(outer->root());
    if constexpr (requires { ledger->has_format_of_137; }) {
      ledger->has_format_of_137 = has_data(outer->root());
    }
  } else if (ledger.error().code == 0) {
    ledger.error().code = kMalformed;
  }
  return ledger;
}

template <typename Ledger>
Result<Ledger> read_checkpoint(const std::string& path, Result<Ledger> (*parse)(std::string_view),
                               WallTime now) {
  const auto text = read_file(path, kMostCheckpointBytes);
  Result<Ledger> ledger = text ? parse(*text) : propagate(text);
  if (text && !ledger) {
    ledger.error().message = fmt::format("{}: {}", path, ledger.error().message);
  }
  if (const auto info = file_info(path); info && ledger) {
    ledger->age = std::max(Duration::zero(), now - info->modified);
  }
  return ledger;
}

template <typename Ledger>
void store_checkpoint(Result<Ledger> read, Source source, Ledger& ledger, Snapshot& snapshot) {
  snapshot.malformed.erase(source);
  if (!read && read.error().code == kMalformed) {
    snapshot.malformed[source] = read.error().message;
    read.error().message += "; see `cpuwarden preflight`";
  }
  store_reading(std::move(read), ledger, snapshot.sources[source]);
}

}  // namespace cpuwarden
