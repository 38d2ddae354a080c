#include "agent/findings/check_runner.h"

#include <algorithm>

namespace cpuwarden {
namespace {

Duration grace_of(const CheckSpec& spec, Duration usual) {
  const Grace rule = info_of(spec.kind).grace;
  if (usual == 0s || rule == Grace::kNone) {
    return 0s;
  }
  return std::max<Duration>(
      {usual, spec.least_grace, rule == Grace::kAtLeastAMinute ? 1min : 0min});
}

}  // namespace

CheckResult prepare_check(const CheckSpec& spec, const CheckConditions& conditions) {
  CheckResult result{.kind = spec.kind,
                     .ledger = std::string(spec.ledger),
                     .grace = grace_of(spec, conditions.grace)};
  if (conditions.disabled.contains(spec.kind)) {
    result.skipped_because = "disabled by --checks.disable";
    result.retired = true;
    return result;
  }
  for (const Source source : spec.needs) {
    if (conditions.sources[conditions.sources.deciding_source(source)].state ==
        SourceState::kAbsent) {
      result.skipped_because = fmt::format("{} is absent", name_of(source));
      result.retired = info_of(source).is_optional;
      return result;
    }
  }
  for (const auto* sources : {&spec.needs, &spec.may_use}) {
    for (const Source source : *sources) {
      const bool is_its_subject =
          spec.kind == Kind::kCheckpointInvalid && conditions.malformed.contains(source);
      if (conditions.sources.failed(source) && !is_its_subject) {
        result.skipped_because = fmt::format("{} is in error", name_of(source));
        result.blind = true;
        return result;
      }
      if (info_of(source).is_from_api && conditions.sources.ok(source)) {
        result.confirmed_at = conditions.confirmed_at;
      }
    }
  }
  return result;
}

}  // namespace cpuwarden
