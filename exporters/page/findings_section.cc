#include <algorithm>
#include <array>

#include "agent/base/text.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

// More would push the CPUs off the screen, so the rest are folded away.
constexpr std::size_t kMostUnfolded = 4;
constexpr std::size_t kMostOnPage = 200;

Html finding_card(const Finding& finding) {
  const std::string_view label = finding.ignored ? "ignored" : name_of(finding.severity);
  return Html().add(R"(<article class="card {0}"><h3><span class="tag">{0}</span> {1}{2} )"
                    "<small>since {3}</small></h3><p>{4}.</p><p><b>{5}:</b> {6}</p></article>",
                    label, name_of(finding.kind),
                    finding.ledger.empty() ? "" : " in " + finding.ledger, rfc3339(finding.since),
                    finding.full_message(), finding.ignored ? "Reason" : "Next",
                    finding.ignored ? finding.ignored->reason : finding.advice);
}

std::string findings_tally(const Audit& audit) {
  std::array<std::size_t, kSeverityNames.size()> open{};
  for (const Finding& finding : audit.findings) {
    open.at(std::to_underlying(finding.severity)) += finding.counts() ? 1 : 0;
  }
  for (const OmittedFindings& more : audit.omitted) {
    open.at(std::to_underlying(more.severity)) += more.ignored ? 0 : more.count;
  }
  std::vector<std::string> parts;
  for (std::size_t severity = open.size(); severity-- > 0;) {
    if (open.at(severity) > 0) {
      parts.push_back(fmt::format("{} {}", open.at(severity), kSeverityNames.at(severity)));
    }
  }
  if (parts.empty()) {
    const auto failed = [&](Source source) { return audit.sources.failed(source); };
    parts.emplace_back(std::ranges::any_of(audit.scope, failed) ? "none in what can be seen"
                                                                : "none");
  }
  if (const std::size_t ignored = audit.count_findings(/*ignored=*/true); ignored > 0) {
    parts.push_back(fmt::format("{} ignored", ignored));
  }
  return join(parts, ", ");
}

}  // namespace

Html findings_section(const Audit& audit) {
  std::vector<const Finding*> ranked;
  ranked.reserve(audit.findings.size());
  for (const Finding& finding : audit.findings) {
    ranked.push_back(&finding);
  }
  std::ranges::stable_sort(ranked, {}, [](const Finding* finding) {
    return std::pair(!finding->counts(), -std::to_underlying(finding->severity));
  });
  ranked.resize(std::min(ranked.size(), kMostOnPage));
  Html unfolded;
  Html folded;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    (i < kMostUnfolded ? unfolded : folded).add("{}", finding_card(*ranked[i]));
  }
  Html section;
  section.add(R"(<section id="findings"><h2>Findings: {}</h2><div class="cards">{}</div>)",
              findings_tally(audit), unfolded);
  if (!folded.empty()) {
    section.add(R"(<details><summary>{} more</summary><div class="cards">{}</div></details>)",
                ranked.size() - kMostUnfolded, folded);
  }
  if (const std::size_t all = audit.count_findings(false) + audit.count_findings(true);
      all > ranked.size()) {
    section.add("<p>{} more are counted and not shown.</p>", all - ranked.size());
  }
  return section.add("</section>");
}

}  // namespace cpuwarden
