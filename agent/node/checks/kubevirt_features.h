#pragma once

#include <string>
#include <string_view>

namespace cpuwarden {

// The flag in /proc/cpuinfo that libvirt's feature needs. Empty for one that KVM may emulate,
// that the kernel may hide, or that we don't know: those prove nothing.
std::string cpuinfo_flag_for(std::string_view feature);

}  // namespace cpuwarden
