#pragma once

#include <expected>
#include <string>

namespace cpuwarden {

inline constexpr const char* kTopologyAffinityError = "TopologyAffinityError";
inline constexpr const char* kSmtAlignmentError = "SMTAlignmentError";
inline constexpr const char* kUnexpectedAdmissionError = "UnexpectedAdmissionError";

struct Rejection {
  std::string reason;  // as in the pod's status
  std::string cause;
};

template <typename T>
using Allocated = std::expected<T, Rejection>;

}  // namespace cpuwarden
