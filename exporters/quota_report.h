// The quota lines of a cluster audit, in each output.
#pragma once

#include <string>
#include <vector>

#include "agent/cluster/state/quota_line.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {

class MetricSet;

void add_quota_metrics(const std::vector<QuotaLine>& lines, MetricSet& set);
JsonObject quota_json(const QuotaLine& line);
// Children are indented below their parent.
std::string quota_table(const std::vector<QuotaLine>& lines);

}  // namespace cpuwarden
