// What this kernel and this process's rights allow.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cpuwarden {

struct BpfEnvironment {
  std::string release;  // of the kernel
  std::string version;  // its build line, which names the preemption model
  bool has_btf = false;
  std::vector<std::string_view> missing_capabilities;
  bool in_host_pid_namespace = false;

  static BpfEnvironment detect();

  [[nodiscard]] bool is_older_than(int major, int minor) const;
  // On PREEMPT_RT before 6.12 the ring buffer may take a sleeping lock (CVE-2024-50138).
  [[nodiscard]] bool ring_buffer_is_safe() const;
  // The cause of a failed load and its remedy. libbpf blames the memlock limit for any EPERM.
  [[nodiscard]] std::string explain(int error, std::string_view libbpf_said) const;
};

}  // namespace cpuwarden
