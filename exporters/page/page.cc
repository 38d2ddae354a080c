#include "exporters/page/page.h"

#include <set>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

std::string machine_summary(const Audit& audit) {
  std::set<int> cores;
  std::set<int> nodes;
  for (const CpuReport& cpu : audit.cpus) {
    cores.insert(cpu.place.core);
    nodes.insert(cpu.place.numa_node);
  }
  return fmt::format("{}, {}, {}. Preflight: {}.", counted(audit.cpus.size(), "CPU"),
                     counted(cores.size(), "core"), counted(nodes.size(), "NUMA node"),
                     name_of(audit.preflight));
}

Html page_footer(const Audit& audit) {
  Html links;
  const auto link = [&](std::string_view route) { links.add(R"( <a href="{0}">/{0}</a>)", route); };
  link("metrics");
  link("api/v1/findings");
  if (audit.is_of_a_node()) {
    for (const char* route :
         {"api/v1/cpus", "api/v1/stalls", "api/v1/waits", "api/v1/sizing", "api/v1/history",
          "api/v1/isolation", "api/v1/preflight", "api/v1/doctor"}) {
      link(route);
    }
  }
  return Html().add("<footer>cpuwarden {}{}</footer>", version(), links);
}

Html page_body(const Timeline& timeline, std::string_view title, bool is_stuck) {
  const Audit& audit = *timeline.latest.report.audit;
  Html body;
  body.add("<header><h1>{}</h1><p>{} Audited at {}. Times are UTC.</p></header><main>{}", title,
           audit.is_of_a_node() ? machine_summary(audit) : "", page_time(audit.time),
           health_line(audit, is_stuck));
  body.add("{}{}", findings_section(audit), blind_section(audit));
  if (audit.is_of_a_node()) {
    body.add("{}{}", pods_section(timeline), cpus_section(timeline));
  }
  return body.add("{}</main>{}", sources_section(audit), page_footer(audit));
}

std::string_view page_title(const Audit* audit) {
  if (audit == nullptr) {
    return "Starting";
  }
  if (!audit->is_of_a_node()) {
    return "The cluster";
  }
  return audit->node.empty() ? std::string_view("This node") : audit->node;
}

}  // namespace

std::string render_page(const Timeline& timeline, bool is_stuck) {
  const Report& report = timeline.latest.report;
  const Audit* audit = report.observation ? report.audit.get() : nullptr;
  return whole_page(page_title(audit),
                    audit != nullptr
                        ? page_body(timeline, page_title(audit), is_stuck)
                        : Html().add("<h1>cpuwarden</h1><p>The first audit has not finished. "
                                     "Reload this page in a moment.</p>"));
}

}  // namespace cpuwarden
