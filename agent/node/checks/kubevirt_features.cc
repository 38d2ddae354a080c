#include "agent/node/checks/kubevirt_features.h"

#include <algorithm>
#include <map>

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// libvirt's x86 features joined with the kernel's on their CPUID bits. These keep their name, but
// for an underscore in place of a dash or a dot.
constexpr std::string_view kRegular =
    "pni ssse3 fma cx16 pcid movbe popcnt aes xsave avx f16c rdrand fsgsbase bmi1 bmi2 hle rtm "
    "avx2 smep smap erms invpcid mpx rdseed adx clflushopt clwb avx512f avx512dq avx512cd avx512bw "
    "avx512vl avx512ifma avx512vbmi pku gfni vaes vpclmulqdq waitpkg rdpid cldemote movdiri "
    "movdir64b fsrm serialize xsaveopt xsavec xgetbv1 xsaves pdpe1gb rdtscp abm sse4a "
    "3dnowprefetch lahf_lm clzero wbnoinvd vmx svm npt sse4.1 sse4.2 sha-ni intel-pt md-clear "
    "avx-vnni avx512-bf16 avx512-fp16 avx512-vpopcntdq avx512-vp2intersect amx-bf16 amx-tile "
    "amx-int8 arch-lbr bus-lock-detect nrip-save tsc-scale vmcb-clean svm-lock v-vmsave-vmload";

}  // namespace

std::string cpuinfo_flag_for(std::string_view feature) {
  static const std::vector<std::string_view> kNames = words(kRegular);
  static const std::map<std::string_view, std::string> kIrregular = {
      {"pclmuldq", "pclmulqdq"},
      {"avx512vnni", "avx512_vnni"},
      {"avx512vbmi2", "avx512_vbmi2"},
      {"avx512bitalg", "avx512_bitalg"},
      {"tsx-ldtrk", "tsxldtrk"},
      {"sgxlc", "sgx_lc"},
      {"cr8legacy", "cr8_legacy"},
      {"pause-filter", "pausefilter"},
      {"ds", "dts"},
      {"cmt", "cqm"}};
  if (std::ranges::find(kNames, feature) == kNames.end()) {
    return value_in(kIrregular, feature);
  }
  std::string flag(feature);
  std::ranges::replace_if(flag, [](char c) { return c == '-' || c == '.'; }, '_');
  return flag;
}

}  // namespace cpuwarden
