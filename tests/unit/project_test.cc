// The project's own rules and manual.
#include "agent/base/text.h"
#include "agent/cli/flags.h"
#include "agent/findings/kind.h"
#include "agent/io/file.h"
#include "exporters/prometheus.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

std::string source(const std::string& path) { return read_text(CPUWARDEN_SOURCE "/" + path); }

TEST(Layers, AnIncludeAgainstTheArrowsFailsLint) {
  const Scratch tree;
  tree.make_folder("bpf");
  tree.make_folder("exporters");
  const Arguments lint = {CPUWARDEN_SOURCE "/scripts/layers", tree.root()};
  tree.write("agent/node/checks/a.cc", "#include \"agent/base/text.h\"\n");
  tree.write("agent/sources/new/a.cc", "#include \"agent/io/file.h\"\n#include <unistd.h>\n");
  EXPECT_EQ(run(lint).status, 0);
  for (const char* include : {"#include \"agent/io/file.h\"\n",
                              "#include \"agent/report/report.h\"\n", "#include <unistd.h>\n"}) {
    tree.write("agent/node/checks/a.cc", include);
    EXPECT_EQ(run(lint).status, 1) << include;
  }
}

TEST(Layers, TwoTypesOfOneNameFailLint) {
  const Scratch tree;
  tree.make_folder("bpf");
  tree.write("exporters/a.h", "struct Service {};\n");
  tree.write("agent/io/a.h", "struct Service;\n");
  EXPECT_EQ(run({CPUWARDEN_SOURCE "/scripts/layers", tree.root()}).status, 0);
  tree.write("agent/io/a.h", "class Service {};\n");
  EXPECT_EQ(run({CPUWARDEN_SOURCE "/scripts/layers", tree.root()}).status, 1);
}

TEST(Manual, CoversEveryFindingSourceAndFlag) {
  for (const std::string_view kind : kKindNames) {
    EXPECT_TRUE(source("docs/findings.md").contains(fmt::format("### {}\n", kind))) << kind;
  }
  for (const std::string_view name : kSourceNames) {
    EXPECT_TRUE(source("docs/findings.md").contains(fmt::format("| `{}` |", name))) << name;
  }
  for (const Flag& flag : all_flags()) {
    EXPECT_TRUE(source("docs/usage.md").contains(fmt::format("`{}", flag.name))) << flag.name;
  }
}

// As GitHub makes them of headings.
std::set<std::string> anchors_in(const std::string& page) {
  std::set<std::string> anchors;
  for (const std::string_view line : split(page, '\n')) {
    std::string anchor;
    for (const unsigned char c : line.starts_with('#') ? line.substr(line.find(' ') + 1) : "") {
      if (std::isalnum(c) != 0 || c == '_' || c == '-' || c == ' ') {
        anchor += c == ' ' ? '-' : static_cast<char>(std::tolower(c));
      }
    }
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Manual, EveryLinkToAPageOrToSourceLeadsSomewhere) {
  Arguments pages = {"README.md"};
  for (const FolderEntry& entry : must(list_folder(CPUWARDEN_SOURCE "/docs"))) {
    pages.push_back("docs/" + entry.name);
  }
  for (const std::string& page : pages) {
    const std::string text = page.ends_with(".md") ? source(page) : "";
    for (auto at = text.find("]("); at != std::string::npos; at = text.find("](", at + 2)) {
      const std::string link = text.substr(at + 2, text.find(')', at) - at - 2);
      const std::vector<std::string_view> parts = split(link, '#');
      const std::string file =
          link.starts_with('#') ? page : page.substr(0, page.find('/') + 1).append(parts.front());
      ASSERT_TRUE(file.ends_with(".png") || exists(CPUWARDEN_SOURCE "/" + file))
          << link << " in " << page;
      EXPECT_TRUE(!link.contains('#') ||
                  anchors_in(source(file)).contains(std::string(parts.back())))
          << link << " in " << page;
    }
  }
}

TEST(Manual, CoversEveryMetric) {
  const std::set<std::string> names = metric_names();
  EXPECT_TRUE(names.contains("cpu_seconds_total") && names.contains("quota_used"));
  for (const std::string& name : names) {
    EXPECT_TRUE(source("docs/metrics.md").contains("`" + name + "`")) << name;
  }
}

}  // namespace
}  // namespace cpuwarden::test
