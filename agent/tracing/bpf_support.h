// What this kernel and this process's rights allow.
#pragma once

#include <string>
#include <string_view>
#include <vector>

struct btf;

namespace cpuwarden {

struct BpfEnvironment {
  std::string release;  // of the kernel
  bool has_btf = false;
  std::vector<std::string_view> missing_capabilities;
  bool in_host_pid_namespace = false;

  static BpfEnvironment detect();

  [[nodiscard]] bool is_older_than(int major, int minor) const;
  // The cause of a failed load and its remedy. libbpf blames the memlock limit for any EPERM.
  [[nodiscard]] std::string explain(int error, std::string_view libbpf_said) const;
};

// On PREEMPT_RT an unpatched ring buffer takes a sleeping lock (CVE-2024-50138). The fix is
// backported to some older kernels, so the lock's type decides. Null stands for this kernel's
// types.
bool ring_buffer_is_safe(const btf* types = nullptr);

}  // namespace cpuwarden
