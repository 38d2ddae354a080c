#include "agent/tracing/bpf_support.h"

#include <bpf/btf.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <span>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/cgroups/task_presence.h"

namespace cpuwarden {
namespace {

bool has_capability(unsigned capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

std::vector<std::string_view> capabilities_lacking() {
  std::vector<std::string_view> names;
  for (const auto& [capability, name] :
       {std::pair{CAP_BPF, "CAP_BPF"}, {CAP_PERFMON, "CAP_PERFMON"}}) {
    if (!has_capability(capability) && !has_capability(CAP_SYS_ADMIN)) {
      names.emplace_back(name);
    }
  }
  return names;
}

// Null unless `outer` is a struct with that member.
const btf_type* member_type(const btf* types, const btf_type* outer, std::string_view name) {
  if (outer == nullptr || !btf_is_struct(outer)) {
    return nullptr;
  }
  for (const btf_member& member : std::span(btf_members(outer), btf_vlen(outer))) {
    if (btf__name_by_offset(types, member.name_off) == name) {
      return btf__type_by_id(types, btf__resolve_type(types, member.type));
    }
  }
  return nullptr;
}

}  // namespace

BpfEnvironment BpfEnvironment::detect() {
  utsname system{};
  uname(&system);
  return {.release = system.release,
          .has_btf = exists("/sys/kernel/btf/vmlinux"),
          .missing_capabilities = capabilities_lacking(),
          .in_host_pid_namespace = is_in_host_pid_namespace()};
}

bool BpfEnvironment::is_older_than(int major, int minor) const {
  const auto parts = split(std::string_view(release).substr(0, release.find('-')), '.');
  const auto number = [&](std::size_t i) {
    return i < parts.size() ? parse_number<int>(parts[i]).value_or(0) : 0;
  };
  return std::pair{number(0), number(1)} < std::pair{major, minor};
}

bool ring_buffer_is_safe(const btf* types) {
  if (types == nullptr) {
    static const bool kIsSafe = [] {
      const std::unique_ptr<btf, void (*)(btf*)> own(btf__load_vmlinux_btf(), btf__free);
      return !own || ring_buffer_is_safe(own.get());  // without BTF no program loads
    }();
    return kIsSafe;
  }
  const btf_type* ring =
      btf__type_by_id(types, btf__find_by_name_kind(types, "bpf_ringbuf", BTF_KIND_STRUCT));
  const btf_type* inside = member_type(types, member_type(types, ring, "spinlock"), "lock");
  return inside == nullptr ||
         !std::string_view(btf__name_by_offset(types, inside->name_off)).starts_with("rt_mutex");
}

std::string BpfEnvironment::explain(int error, std::string_view libbpf_said) const {
  if (!missing_capabilities.empty()) {
    return fmt::format("this process lacks {}; run it as root, or grant that",
                       join(missing_capabilities, " and "));
  }
  if (is_older_than(5, 14)) {
    return fmt::format("Linux {} is too old; BPF needs 5.14 or later", release);
  }
  if (!has_btf) {
    return "/sys/kernel/btf/vmlinux is missing; use a kernel built with CONFIG_DEBUG_INFO_BTF";
  }
  if (error == EPERM || error == ENOSYS) {
    return "the kernel refused bpf() despite the capabilities. The default seccomp profile of "
           "CRI-O up to 1.30 does that; set the chart's agent.seccompProfile.type to Unconfined. "
           "Else look at a user namespace, SELinux or AppArmor";
  }
  if (error == ENOMEM) {
    return "there is not enough memory for the maps; raise the memory limit or lower --bpf.slots";
  }
  return fmt::format("Linux {} rejected the programs ({}): {}; please report this", release,
                     errno_text(error), libbpf_said);
}

}  // namespace cpuwarden
