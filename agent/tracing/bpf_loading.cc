#include "agent/tracing/bpf_loading.h"

#include <bpf/libbpf.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "agent/base/text.h"
#include "agent/tracing/bpf_support.h"

namespace cpuwarden {
namespace {

// libbpf's log hook takes no context. Only the reactor thread loads programs.
std::string& libbpf_warnings() {
  static std::string warnings;
  return warnings;
}

int keep_warning(libbpf_print_level level, const char* format, va_list arguments) {
  std::array<char, 200> line{};
  if (level == LIBBPF_WARN && libbpf_warnings().size() < 1000 &&
      std::vsnprintf(line.data(), line.size(), format, arguments) > 0) {
    libbpf_warnings().append(trim(line.data())).append(" ");
  }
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
