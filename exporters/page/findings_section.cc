#include <algorithm>
#include <array>

#include "agent/base/text.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

// More would push the rest of the page off the screen, so they are folded away.
constexpr std::size_t kMostUnfolded = 4;
constexpr std::size_t kMostOnPage = 200;

// For a finding whose remedy has no command: the one that tells most about it.
std::string command_for(const Finding& finding, const Audit& audit) {
  if (!audit.is_of_a_node()) {
    return "kubectl cpuwarden findings";
  }
  if (finding.kind == Kind::kIsolationGap) {
    return "kubectl cpuwarden isolation " + shell_word(audit.node);
  }
  const bool runs = std::ranges::any_of(audit.pods, [&](const PodReport& pod) {
    return pod.uid == finding.pod_uid && !pod.containers.empty();
  });
  return runs && !finding.ns.empty()
             ? "kubectl cpuwarden explain " + shell_word(PodName{finding.ns, finding.pod}.str())
             : "kubectl cpuwarden findings --node " + shell_word(audit.node);
}

Html finding_card(const Finding& finding, const Audit& audit) {
  const std::string_view label = finding.ignored ? "ignored" : name_of(finding.severity);
  const Remedy remedy = finding.remedy.spelled_for(audit.reader, audit.node);
  return Html().add(
      R"(<article class="card {0}" id="finding-{7}"><h3><span class="tag">{0}</span> {1}{2}</h3>)"
      R"(<p class="note">id <code class="id">{7}</code>, since {3} {8}</p>)"
      "<p>{4}.</p>{5}{6}</article>",
      label, name_of(finding.kind), finding.ledger.empty() ? "" : " in " + finding.ledger,
      page_time(finding.since), finding.full_message(),
      finding.ignored ? Html().add("<p><b>Reason:</b> {}</p>", finding.ignored->reason)
                      : remedy_paragraphs(remedy),
      command_to_copy(finding.ignored || !remedy.command.empty() ? ""
                                                                 : command_for(finding, audit)),
      finding.id(), audit.is_of_a_node() ? pod_link({finding.ns, finding.pod}) : Html());
}

using Tally = std::array<std::size_t, kSeverityNames.size()>;

Tally count_open(const Audit& audit) {
  Tally open{};
  for (const Finding& finding : audit.findings) {
    open.at(std::to_underlying(finding.severity)) += finding.counts() ? 1 : 0;
  }
  for (const OmittedFindings& more : audit.omitted) {
    open.at(std::to_underlying(more.severity)) += more.ignored ? 0 : more.count;
  }
  return open;
}

// "1 critical, 2 warning". Empty if there are none.
std::string faults_in(const Tally& open) {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::kCritical, Severity::kWarning}) {
    if (const std::size_t count = open.at(std::to_underlying(severity)); count > 0) {
      parts.push_back(fmt::format("{} {}", count, name_of(severity)));
    }
  }
  return join(parts, ", ");
}

// Empty if the agent sees all that it should.
std::string blindness_of(const Audit& audit) {
  std::vector<std::string_view> failed;
  for (const Source source : audit.scope) {
    if (audit.sources.failed(source)) {
      failed.push_back(name_of(source));
    }
  }
  if (!failed.empty()) {
    return fmt::format("The agent cannot read {}.", join(failed, ", "));
  }
  const auto ran = [](const auto& check) { return check.second.empty(); };
  return std::ranges::any_of(audit.checks, ran) ? "" : "No check could run.";
}

std::string count_quiet(const Audit& audit) {
  const std::size_t info = count_open(audit).front();
  const std::size_t ignored = audit.count_findings(/*ignored=*/true);
  return ignored == 0 ? fmt::format("{} info", info)
                      : fmt::format("{} info, {} ignored", info, ignored);
}

Html folded(std::string_view summary, const Html& cards) {
  return cards.empty()
             ? cards
             : Html().add(R"(<details><summary>{}</summary><div class="cards">{}</div></details>)",
                          summary, cards);
}

}  // namespace

Html health_line(const Audit& audit, bool is_stuck) {
  const auto line = [](std::string_view tone, std::string_view state, std::string_view why) {
    return Html().add(R"(<p id="health" class="card {}"><b class="tag">{}.</b> {}</p>)", tone,
                      state, why);
  };
  if (is_stuck) {
    return line("critical", "Blind",
                "The agent is stuck. It has finished no audit since then, so this page is out of "
                "date. See its log.");
  }
  const Tally open = count_open(audit);
  const std::string blindness = blindness_of(audit);
  if (const std::string faults = faults_in(open); !faults.empty()) {
    return line(open.back() > 0 ? "critical" : "warning", "At fault",
                fmt::format("Open findings: {}. {}", faults, blindness));
  }
  if (!blindness.empty()) {
    return line("warning", "Blind", blindness + " Nothing is wrong in what can be seen.");
  }
  return audit.pending > 0
             ? line("pending", "Pending",
                    fmt::format("{} will open if it outlasts the grace. Reload in a moment.",
                                audit.pending == 1
                                    ? "One finding"
                                    : fmt::format("Each of {} findings", audit.pending)))
             : line("healthy", "Healthy", "No finding above info is open.");
}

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
  Html first;
  Html more;
  Html quiet;
  std::size_t faults = 0;
  for (const Finding* finding : ranked) {
    const bool is_fault = finding->counts() && finding->severity != Severity::kInfo;
    faults += is_fault ? 1 : 0;
    Html& faults_place = faults <= kMostUnfolded ? first : more;
    (is_fault ? faults_place : quiet).add("{}", finding_card(*finding, audit));
  }
  Html section;
  section.add(R"(<section id="findings"><div class="cards">{}</div>{}{})", first,
              folded(fmt::format("{} more", faults - std::min(faults, kMostUnfolded)), more),
              folded(count_quiet(audit), quiet));
  if (const std::size_t all = audit.count_findings(false) + audit.count_findings(true);
      all > ranked.size()) {
    section.add("<p>{} more are counted and not shown.</p>", all - ranked.size());
  }
  return section.add("</section>");
}

}  // namespace cpuwarden
