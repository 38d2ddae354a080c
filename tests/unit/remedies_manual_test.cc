// docs/remedies.md is made from the catalog, and from the tests that carry remedies out.
#include "agent/base/text.h"
#include "agent/findings/kind.h"
#include "agent/findings/make_remedy.h"
#include "agent/io/environment.h"
#include "tests/support/expect.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

const std::string kPage = CPUWARDEN_SOURCE "/docs/remedies.md";
constexpr std::string_view kGeneratedFrom = "## By finding\n";

std::string with_placeholders(std::string_view text) {
  return fill_in(text, [](std::string_view name) {
    std::string upper(name.ends_with('?') ? "" : name);
    std::ranges::transform(upper, upper.begin(), [](char c) { return std::toupper(c); });
    return upper;
  });
}

std::string section_of(const RemedyForm& form, bool is_proven) {
  std::string text = fmt::format("\n### {}\n{}", form.name, with_placeholders(form.summary));
  if (!form.boot_parameter.empty()) {
    text += fmt::format(" Its boot parameter is `{}`.", with_placeholders(form.boot_parameter));
  }
  if (form.persists) {
    text += *form.persists ? " The change outlasts a reboot." : " The change lasts until a reboot.";
  }
  text += is_proven ? " **Proven.**\n" : " *Not proven.*\n";
  if (!form.command.empty()) {
    text += fmt::format("```sh\n{}\n{}```\n", with_placeholders(form.command),
                        form.undo.empty() ? "" : with_placeholders(form.undo) + "  # undo\n");
  }
  return text;
}

std::string generated_part() {
  std::string text = std::string(kGeneratedFrom) + "| for | remedies |\n|---|---|\n";
  std::vector<std::string_view> uses(kKindNames.begin(), kKindNames.end());
  uses.emplace_back("explain");
  for (const std::string_view use : uses) {
    std::vector<std::string> links;
    for (const RemedyForm& form : kRemedyForms) {
      if (std::ranges::count(words(form.used_for), use) > 0) {
        links.push_back(fmt::format("[{0}](#{0})", form.name));
      }
    }
    EXPECT_FALSE(links.empty()) << use;
    text += fmt::format("| `{}` | {} |\n", use, join(links, ", "));
  }
  text += "\n## Each remedy";
  const std::string tests = read_text(CPUWARDEN_SOURCE "/tests/e2e/remedy_test.cc") +
                            read_text(CPUWARDEN_SOURCE "/tests/e2e/autoscaler_test.cc");
  for (const RemedyForm& form : kRemedyForms) {
    text += section_of(form, tests.contains(fmt::format("carry_out(\"{}\"", form.name)) ||
                                 tests.contains(fmt::format("proves(\"{}\"", form.name)));
  }
  return text;
}

TEST(Manual, HasEveryRemedyAsTheCatalogHasItAndMarksThoseThatNoTestCarriesOut) {
  const std::string page = read_text(kPage);
  const std::string wanted = page.substr(0, page.find(kGeneratedFrom)) + generated_part();
  if (!environment("CPUWARDEN_UPDATE_MANUAL").empty()) {
    write_text(kPage, wanted);
  }
  EXPECT_TRUE(read_text(kPage) == wanted) << "run this test with CPUWARDEN_UPDATE_MANUAL=1";
}

TEST(Remedies, EachOneInTheCatalogIsChosenSomewhere) {
  const std::string agent = CPUWARDEN_SOURCE "/agent";
  const std::string code = output_of(
      {"grep", "-rhoE", "--exclude=remedy_catalog.h", "\"[a-z0-9]+(-[a-z0-9]+)*\"", agent});
  for (const RemedyForm& form : kRemedyForms) {
    EXPECT_TRUE(code.contains(fmt::format("\"{}\"", form.name))) << form.name;
  }
}

}  // namespace
}  // namespace cpuwarden::test
