#pragma once

#include <utility>

#include "agent/base/source_status.h"

namespace cpuwarden {

// Stores what a reader gave, and its source's state. On an error the last good value stays.
template <typename Value>
void store_reading(Result<Value> read, Value& value, SourceStatus& status) {
  status = read ? SourceStatus::ok() : SourceStatus::from(read.error());
  if (status.state != SourceState::kError) {
    value = std::move(read).value_or(Value{});
  }
}

}  // namespace cpuwarden
