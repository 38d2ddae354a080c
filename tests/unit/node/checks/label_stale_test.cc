#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

using Labels = std::vector<std::string>;

Labels stale_among(const Labels& labels, bool frozen = false) {
  Scene scene;
  scene.cpu_identity = {.vendor = "GenuineIntel",
                        .flags = {"sse4_2", "pclmulqdq", "avx"},
                        .unlimited_realtime = false};
  scene.objects.node = {.labels_frozen = frozen};
  for (const std::string& label : labels) {
    scene.objects.node->labels[label] = label == "kubevirt.io/realtime" ? "" : "true";
  }
  Labels stale;
  for (const Finding& finding : scene.check("label_stale")) {
    stale.push_back(finding.object);
  }
  return stale;
}

TEST(LabelStale, AFeatureVendorOrRealtimeThatTheNodeLacks) {
  for (const char* label : {"cpu-feature.node.kubevirt.io/avx512vnni",
                            "host-model-required-features.node.kubevirt.io/avx2",
                            "feature.node.kubernetes.io/cpu-feature-sha-ni",
                            "cpu-vendor.node.kubevirt.io/AMD", "kubevirt.io/realtime"}) {
    EXPECT_EQ(stale_among({label}), Labels{label});
    EXPECT_EQ(stale_among({label}, true), Labels{});
  }
}

TEST(LabelStale, OfTwoHostModelsBothUnlessTheVendorDecides) {
  const std::string model = "host-model-cpu.node.kubevirt.io/";
  EXPECT_EQ(stale_among({model + "EPYC", model + "Icelake"}), Labels{model + "EPYC"});
  EXPECT_EQ(
      stale_among({model + "Haswell", model + "Skylake", "cpu-model.node.kubevirt.io/Haswell"}),
      (Labels{model + "Haswell", model + "Skylake"}));
}

TEST(LabelStale, NotForTrueEmulatedOrLookAlikeLabels) {
  EXPECT_EQ(stale_among(
                {"cpu-feature.node.kubevirt.io/sse4.2", "cpu-feature.node.kubevirt.io/pclmuldq",
                 "cpu-feature.node.kubevirt.io/x2apic", "cpu-feature.node.kubevirt.io/tsc-deadline",
                 "cpu-feature.node.kubevirt.io/spec-ctrl", "cpu-vendor.node.kubevirt.io/Intel",
                 "host-model-cpu.node.kubevirt.io/Icelake", "x.cpu-feature.node.kubevirt.io/avx2",
                 "kubevirt.io/realtime-x"}),
            Labels{});
}

}  // namespace
}  // namespace cpuwarden::test
