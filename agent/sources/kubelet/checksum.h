// The kubelet sums a Go value's debug dump, not the file's bytes, so the dump is rebuilt here.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent/io/json.h"
#include "agent/node/state/checksum.h"

namespace cpuwarden {

// Whether the checkpoint has the latest format, with the state as JSON in the string `data`.
bool has_data(Json checkpoint);
Checksum verify_cpu_checksum(Json checkpoint);
Checksum verify_memory_checksum(Json checkpoint);
// For the files of the pods' resources, which have only `data` and its `checksum`.
bool has_good_data_checksum(Json checkpoint);

// The sum to store in an edited checkpoint, so that it is as right or as wrong as the original's.
std::int64_t carry_cpu_checksum(Json original, Json edited);
std::int64_t carry_memory_checksum(Json original, Json edited);
std::int64_t carry_data_checksum(Json original, std::string_view edited_data);

}  // namespace cpuwarden
