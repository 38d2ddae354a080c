// What the loaders of both BPF objects share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "agent/base/result.h"

struct bpf_link;
struct bpf_program;

namespace cpuwarden {

// Keeps libbpf's warnings off the terminal, for explain_bpf_failure() to use.
void capture_libbpf_log();
std::unexpected<Error> explain_bpf_failure(int error);
Status attach_program(bpf_program* program, bpf_link*& link);

// A ring buffer's callback, whose context is a vector of events.
template <typename Event>
int keep_event(void* events, void* data, std::size_t size) {
  Event& event = static_cast<std::vector<Event>*>(events)->emplace_back();
  std::memcpy(&event, data, std::min(size, sizeof(event)));
  return 0;
}

}  // namespace cpuwarden
