// The shipped Prometheus rules, and that they keep in step with the code and the manual.
#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/findings/kind.h"
#include "agent/io/documents.h"
#include "exporters/prometheus.h"
#include "tests/support/expect.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

using NameSet = std::set<std::string>;

const std::string kRoot = CPUWARDEN_SOURCE "/";
const std::string kRules = "deploy/helm/cpuwarden/rules";
const std::string kRuleTests = "tests/monitoring";

Arguments files_in(const std::string& folder) {
  Arguments paths;
  for (const FolderEntry& entry : must(list_folder(kRoot + folder))) {
    if (!entry.is_folder) {
      paths.push_back(kRoot + folder + "/" + entry.name);
    }
  }
  return paths;
}

std::string text_in(const std::string& folder) {
  std::string text;
  for (const std::string& path : files_in(folder)) {
    text += read_text(path);
  }
  return text;
}

// The rest of each word that begins with `prefix`.
NameSet names_after(const std::string& prefix, const std::string& text) {
  NameSet names;
  for (auto at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at)) {
    at += prefix.size();
    const auto rest = std::string_view(text).substr(at);
    names.emplace(rest.begin(), std::ranges::find_if(rest, [](unsigned char letter) {
                    return std::isalnum(letter) == 0 && letter != '_';
                  }));
  }
  return names;
}

class AlertRules : public testing::Test {
 protected:
  // Every item of OUTER[].INNER[] in the folder's files.
  std::vector<Json> items_in(const std::string& folder, const char* outer, const char* inner) {
    std::vector<Json> items;
    for (const std::string& path : files_in(folder)) {
      documents_.push_back(must(read_documents(path)).at(0));
      for (const Json group : documents_.back()[outer].items()) {
        std::ranges::copy(group[inner].items(), std::back_inserter(items));
      }
    }
    return items;
  }

  std::vector<Json> alerts() {
    std::vector<Json> rules = items_in(kRules, "groups", "rules");
    std::erase_if(rules, [](Json rule) { return !rule["alert"]; });
    return rules;
  }

  NameSet alert_names() {
    NameSet names;
    for (const Json alert : alerts()) {
      names.insert(alert["alert"].text());
    }
    return names;
  }

  // The kinds whose findings of this severity raise an alert of that severity.
  NameSet kinds_alerted_as(const std::string& severity) {
    NameSet kinds;
    for (const Json alert : alerts()) {
      const std::string expression = alert["expr"].text();
      if (alert["labels"]["severity"].text() == severity &&
          expression.contains("severity=\"" + severity + '"') &&
          !expression.contains("corrections_total")) {
        kinds.merge(names_after("kind=\"", expression));
      }
    }
    return kinds;
  }

 private:
  std::vector<Document> documents_;
};

TEST_F(AlertRules, PassPromtool) {
  NEEDS(is_installed("promtool"), "promtool");
  for (const Arguments& call : {Arguments{"check", "rules", "--lint-fatal"} + files_in(kRules),
                                Arguments{"test", "rules"} + files_in(kRuleTests)}) {
    const Finished promtool = run(Arguments{"promtool"} + call);
    EXPECT_EQ(promtool.status, 0) << promtool.out << promtool.err;
  }
}

TEST_F(AlertRules, EachIsTestedFiringAndNotFiring) {
  NameSet firing;
  NameSet quiet;
  for (const Json test : items_in(kRuleTests, "tests", "alert_rule_test")) {
    (test["exp_alerts"].items().empty() ? quiet : firing).insert(test["alertname"].text());
  }
  EXPECT_EQ(firing, alert_names());
  EXPECT_EQ(quiet, alert_names());
}

TEST_F(AlertRules, CoverEveryKindAboveInfo) {
  const std::string manual = read_text(kRoot + "docs/findings.md");
  NameSet above_info(kKindNames.begin(), kKindNames.end());
  std::erase_if(above_info,
                [&](const std::string& kind) { return manual.contains("# " + kind + "\nInfo."); });
  NameSet alerted = kinds_alerted_as("warning");
  alerted.merge(kinds_alerted_as("critical"));
  EXPECT_EQ(alerted, above_info);
}

TEST_F(AlertRules, PageForEveryCriticalFindingAndNothingElse) {
  NameSet critical(kKindNames.begin(), kKindNames.end());
  std::erase_if(critical, [](const std::string& kind) {
    return !read_file(kRoot + "agent/node/checks/" + kind + ".cc")
                .value_or("")
                .contains("kCritical");
  });
  EXPECT_EQ(kinds_alerted_as("critical"), critical);
  for (const Json alert : alerts()) {
    EXPECT_EQ(alert["labels"]["severity"].text(),
              alert["expr"].text().contains("severity=\"critical\"") ? "critical" : "warning")
        << alert["alert"].text();
  }
}

TEST_F(AlertRules, EachWaitsExplainsItselfAndHasARunbook) {
  for (const Json alert : alerts()) {
    std::string anchor = alert["alert"].text();
    SCOPED_TRACE(anchor);
    std::ranges::transform(anchor, anchor.begin(), [](unsigned char c) { return std::tolower(c); });
    EXPECT_TRUE(alert["for"]);
    EXPECT_TRUE(alert["annotations"]["summary"]);
    EXPECT_TRUE(alert["annotations"]["description"]);
    EXPECT_EQ(alert["annotations"]["runbook_url"].text(), "docs/runbooks.md#" + anchor);
  }
  EXPECT_EQ(names_after("\n### ", read_text(kRoot + "docs/runbooks.md")), alert_names());
}

TEST_F(AlertRules, OthersNameOnlyAlertsThatExist) {
  const NameSet known = alert_names();
  for (const char* path :
       {"deploy/alertmanager.yaml", "docs/jitter.md", "docs/monitoring.md", "docs/runbooks.md"}) {
    for (const std::string& rest : names_after("Cpuwarden", read_text(kRoot + path))) {
      EXPECT_TRUE(known.contains("Cpuwarden" + rest)) << rest << " in " << path;
    }
  }
}

TEST_F(AlertRules, NameOnlyMetricsThatExist) {
  const NameSet exported = metric_names();
  const NameSet named =
      names_after("cpuwarden_", text_in(kRules) + read_text(kRoot + "docs/runbooks.md"));
  ASSERT_FALSE(named.empty());
  for (const std::string& name : named) {
    EXPECT_TRUE(exported.contains(name)) << name;
  }
}

}  // namespace
}  // namespace cpuwarden::test
