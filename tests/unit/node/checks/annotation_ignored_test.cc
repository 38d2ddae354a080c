#include "agent/node/derive/stalls/budget.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene annotated(std::string_view key, const std::string& value) {
  Scene scene;
  scene.pin("dpdk", "2").bind("dpdk").annotations[std::string(key)] = value;
  return scene;
}

TEST(AnnotationIgnored, ABudgetThatIsNoDuration) {
  for (const char* typed : {"500", "0", "fast", "-1ms"}) {
    const Finding finding = annotated(kStallBudgetAnnotation, typed).one("annotation_ignored");
    EXPECT_EQ(finding.pod, "dpdk");
    EXPECT_EQ(finding.resource, "cpuwarden.dev/max-stall");
    EXPECT_TRUE(mentions(finding.message, typed));
  }
}

TEST(AnnotationIgnored, NotABudgetAsPeopleTypeIt) {
  for (const char* typed : {"500us", " 500 us\n", "500\u00b5s", "500\u03bcs", "0.5ms"}) {
    Scene scene = annotated(kStallBudgetAnnotation, typed);
    EXPECT_TRUE(scene.check("annotation_ignored").empty()) << typed;
    EXPECT_EQ(stall_budget(scene, uid_of("dpdk")), Duration(500'000)) << typed;
  }
}

TEST(AnnotationIgnored, AnEppOutsideItsNamespacesOrOfNoKnownName) {
  Scene scene = annotated(kEppAnnotation, "power");
  EXPECT_TRUE(mentions(scene.one("annotation_ignored").message, "--epp.annotation-namespaces"));
  scene.settings.epp.annotation_namespaces = {"default"};
  EXPECT_TRUE(scene.check("annotation_ignored").empty());
  scene.objects.pods.begin()->second.annotations.begin()->second = "fast";
  EXPECT_TRUE(mentions(scene.one("annotation_ignored").remedy.text(), "balance_power"));
}

}  // namespace
}  // namespace cpuwarden::test
