// /api/v1/findings and /api/v1/status.
#pragma once

#include "agent/io/wire.h"
#include "agent/report/view.h"

namespace cpuwarden {

struct OmittedView {
  std::string kind;
  Severity severity = Severity::kWarning;
  bool ignored = false;
  std::uint64_t count = 0;
};

struct FindingsAnswer {
  Members<SourceStatus> sources;
  std::map<std::string, std::string> checks;  // "ran" or "skipped", by kind
  std::map<std::string, std::string> skipped_because;
  std::string ignore_file_error;
  std::vector<FindingView> findings;
  std::vector<OmittedView> omitted;
};

// What /api/v1/status has besides. A count that is not known is unset.
struct CpuCounts {
  std::optional<std::uint64_t> online;
  std::optional<std::uint64_t> pinned;
  std::optional<std::uint64_t> leaked;
  std::optional<std::uint64_t> idle;
};

// How an answer begins.
struct Heading {
  std::string node;
  std::string time;  // of the audit
  int schema = 1;
};

// How an answer to the plugin ends.
struct AgentStamp {
  std::string version;
  std::int64_t audit_age_seconds = 0;
};

void describe(Wire& wire, SourceStatus& status);
void describe(Wire& wire, FindingView& finding);
void describe(Wire& wire, OmittedView& omitted);
void describe(Wire& wire, FindingsAnswer& answer);
void describe(Wire& wire, CpuCounts& counts);
void describe(Wire& wire, Heading& heading);
void describe(Wire& wire, AgentStamp& stamp);

}  // namespace cpuwarden
