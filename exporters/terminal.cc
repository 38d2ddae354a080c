#include "exporters/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "exporters/quota_report.h"

namespace cpuwarden {
namespace {

std::string render_cpus(const Audit& audit) {
  std::map<std::tuple<Pool, ContainerName, std::string>, CpuSet> groups;
  std::set<int> nodes;
  for (const CpuReport& cpu : audit.cpus) {
    groups[{cpu.pool, cpu.holder, cpu.epp}].add(cpu.cpu);
    nodes.insert(cpu.place.numa_node);
  }
  std::string out =
      fmt::format("{}: {} on {}{}\n", printable(audit.node.empty() ? "node" : audit.node),
                  counted(audit.cpus.size(), "CPU"), counted(nodes.size(), "NUMA node"),
                  audit.offline.empty() ? "" : fmt::format(", {} offline", audit.offline.phrase()));
  std::size_t width = 0;
  for (const auto& [key, cpus] : groups) {
    width = std::max(width, cpus.str().size());
  }
  for (const auto& [key, cpus] : groups) {
    const auto& [pool, holder, epp] = key;
    const std::string line = fmt::format("{:<11} {:<{}}  {:<19}  {} {}", name_of(pool), cpus.str(),
                                         width, epp, holder.pod.str(), holder.container);
    out += "  " + printable(trim(line)) + '\n';
  }
  return out;
}

// Commands are not wrapped, so that they can be pasted.
std::string render_remedy(const Remedy& remedy) {
  return paragraph("  next: ", remedy.describe()) +
         (remedy.command.empty() ? "" : "  run:  " + printable(remedy.command) + '\n') +
         (remedy.undo.empty() ? "" : "  undo: " + printable(remedy.undo) + '\n');
}

std::string render_finding(const Finding& finding, const Audit& audit) {
  return fmt::format("\n{}{}: {}{} (id {})\n", finding.ignored ? "ignored " : "",
                     name_of(finding.severity), name_of(finding.kind),
                     finding.ledger.empty() ? "" : " in " + printable(finding.ledger),
                     finding.id()) +
         paragraph("  ", finding.full_message() + ".") +
         (finding.writer.empty() ? "" : paragraph("  last written by: ", finding.writer)) +
         (finding.ignored
              ? paragraph("  reason: ", fmt::format("{} (until {})", finding.ignored->reason,
                                                    rfc3339(finding.ignored->expires)))
              : render_remedy(finding.remedy.spelled_for(audit.reader, audit.node)));
}

std::string render_blind_spots(const Audit& audit) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [kind, reason] : audit.checks) {
    if (!reason.empty()) {
      by_reason[reason].push_back(kind);
    }
  }
  std::string out;
  for (const auto& [reason, kinds] : by_reason) {
    out += paragraph("skipped: ", fmt::format("{} ({})", join(kinds, ", "), reason));
  }
  for (const Source source : audit.scope) {
    const SourceStatus& status = audit.sources[source];
    if (status.state == SourceState::kError ||
        by_reason.contains(fmt::format("{} is absent", name_of(source)))) {
      out += paragraph(fmt::format("{:<9}", fmt::format("{}:", name_of(status.state))),
                       fmt::format("{}: {}", name_of(source), status.detail));
    }
  }
  return out.empty() ? out : '\n' + out;
}

std::string render_summary(const Audit& audit) {
  const auto ran = static_cast<std::size_t>(
      std::ranges::count_if(audit.checks, [](const auto& check) { return check.second.empty(); }));
  if (ran == 0) {
    return "\nNo check could run, so nothing is known.\n";
  }
  const std::size_t open = audit.count_findings(/*ignored=*/false);
  const std::size_t ignored = audit.count_findings(/*ignored=*/true);
  return fmt::format("\n{}{}; {} of {} ran.\n",
                     open == 0 ? "No findings" : counted(open, "finding"),
                     ignored == 0 ? "" : fmt::format(" besides {} ignored", ignored), ran,
                     counted(audit.checks.size(), "check"));
}

}  // namespace

std::string render_text(const Audit& audit, const std::vector<Correction>& corrections) {
  std::string out = audit.cpus.empty() ? "" : render_cpus(audit);
  out += audit.quotas.empty() ? "" : quota_table(audit.quotas);
  for (const Finding& finding : audit.findings) {
    out += render_finding(finding, audit);
  }
  for (const OmittedFindings& more : audit.omitted) {
    out += fmt::format("\n{}{}: {}\n  {} more, which are counted and not shown.\n",
                       more.ignored ? "ignored " : "", name_of(more.severity), name_of(more.kind),
                       more.count);
  }
  out += corrections.empty() ? "" : "\n";
  for (const Correction& correction : corrections) {
    out += paragraph("correction: ", correction.describe());
  }
  return out + render_blind_spots(audit) + render_summary(audit);
}

}  // namespace cpuwarden
