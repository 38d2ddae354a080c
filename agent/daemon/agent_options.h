#pragma once

#include <cstdint>
#include <set>

#include "agent/correct/correct_options.h"
#include "agent/daemon/ignore_file.h"
#include "agent/findings/settings.h"
#include "agent/io/file.h"
#include "agent/sources/common/source_options.h"
#include "agent/tracing/tracing_options.h"
#include "exporters/http/web_options.h"

namespace cpuwarden {

enum class BpfMode : std::uint8_t { kAuto, kRequired, kOff };

// What an audit looks for.
struct CheckOptions {
  Settings settings;
  std::set<Kind> disabled_checks;
  std::set<Source> disabled_sources;  // of the cluster
  IgnoreFile ignore_file;             // as read at the start
};

struct TracingOptions {
  BpfMode bpf = BpfMode::kAuto;
  bool bpf_writers = true;
  std::uint32_t bpf_slots = 2048;
  StallOptions stalls;
  WaitOptions waits;
  std::size_t history_bytes = 32 * kMebibyte;
};

// All that a running agent is given.
struct AgentOptions : SourceOptions, CheckOptions, CorrectOptions, TracingOptions {
  WebOptions web;
  bool post_events = true;
  bool keeps_node_condition = false;
};

}  // namespace cpuwarden
