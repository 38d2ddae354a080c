#include "agent/tracing/bpf_loading.h"

#include <bpf/libbpf.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "agent/base/text.h"
#include "agent/tracing/bpf_support.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostWarningBytes = 1000;
constexpr std::size_t kLastLines = 4;

// libbpf's log hook takes no context. Only the reactor thread loads programs.
std::string& libbpf_warnings() {
  static std::string warnings;
  return warnings;
}

// One warning is the verifier's whole log, which gives its reason in the last lines.
int keep_warning(libbpf_print_level level, const char* format, va_list arguments) {
  char* warning = nullptr;
  if (level != LIBBPF_WARN || libbpf_warnings().size() >= kMostWarningBytes ||
      vasprintf(&warning, format, arguments) < 0) {
    return 0;
  }
  const auto lines = split(trim(warning), '\n');
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kLastLines))) {
    libbpf_warnings().append(line).append(" ");
  }
  std::free(warning);
  return 0;
}

}  // namespace

void capture_libbpf_log() {
  libbpf_warnings().clear();
  libbpf_set_print(keep_warning);
}

std::unexpected<Error> explain_bpf_failure(int error) {
  return std::unexpected(
      Error{BpfEnvironment::detect().explain(error, trim(libbpf_warnings())), error});
}

Status attach_program(bpf_program* program, bpf_link*& link) {
  link = bpf_program__attach(program);
  return link != nullptr ? Status{} : explain_bpf_failure(errno);
}

}  // namespace cpuwarden
