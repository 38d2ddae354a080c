#include "agent/daemon/ignore_format.h"

#include <algorithm>
#include <set>

#include "agent/base/choice.h"
#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/cluster/state/cluster_ledgers.h"
#include "agent/cluster/state/quota_line.h"
#include "agent/findings/settings.h"
#include "agent/io/documents.h"
#include "agent/node/derive/claims.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kIgnoreFileVersion = "1";
constexpr std::size_t kIdLength = 16;

std::vector<std::string_view> ledger_names() {
  std::vector<std::string_view> names = {
      kKubeletMemoryLedger, kKubeletDeviceLedger, kKubeletConfigLedger, kKubeletResourcesLedger,
      kKubeletDraLedger,    kPowerLedger,         kCrioLedger,          kCniLedger};
  std::ranges::transform(claim_ledgers(), std::back_inserter(names), &ClaimLedger::name);
  std::ranges::transform(cluster_ledgers(), std::back_inserter(names), &ClusterLedger::name);
  names.push_back(kWhereaboutsLedger);
  return names;
}

std::vector<std::string_view> rule_keys() {
  std::vector<std::string_view> keys = {"reason", "expires", "id", "kind", "severity", "cpus"};
  std::ranges::transform(kFindingFields, std::back_inserter(keys), &FindingField::name);
  return keys;
}

template <typename Range>
Status check_choice(std::string_view value, const Range& choices) {
  const auto position = choice(value, choices);
  return position ? Status{} : propagate(position);
}

// JSON, unlike YAML, lets a key come twice.
template <typename Range>
Status check_keys(Json object, const Range& known) {
  std::set<std::string_view> seen;
  for (const auto& [key, value] : object.members()) {
    if (const Status status = check_choice(key, known); !status) {
      return fail("the field {}", status.error().message);
    }
    if (!seen.insert(key).second) {
      return fail("{} appears twice; keep one", key);
    }
  }
  return {};
}

Status check_pattern(std::string_view field, const std::string& pattern, Json rule) {
  if (field == "kind") {
    return check_choice(pattern, kKindNames);
  }
  if (field == "severity") {
    return check_choice(pattern, kSeverityNames);
  }
  if (field == "ledger") {
    return check_choice(pattern, ledger_names());
  }
  if (field == "expected" && rule["kind"].text() == name_of(Kind::kEppDrift) &&
      !pattern.contains('*') && !parse_number<int>(pattern)) {
    return check_choice(pattern, kEppNames);
  }
  if (field == "id" && (pattern.size() != kIdLength || !is_hex(pattern))) {
    return fail("{} is not an id; copy all {} digits from --output json", excerpt(pattern),
                kIdLength);
  }
  if (field == "pod" && pattern.contains('/')) {
    return fail("{} has a slash; give the namespace in a field of its own", excerpt(pattern));
  }
  return {};
}

Result<std::vector<std::string>> one_or_several(Json value) {
  std::vector<std::string> texts;
  for (const Json item : value.is_array() ? value.items() : std::vector{value}) {
    texts.emplace_back(trim(item.text()));
  }
  if (texts.empty() || std::ranges::any_of(texts, &std::string::empty)) {
    return fail("it needs a value, or a list of values");
  }
  return texts;
}

Status add_condition(std::string_view field, Json json, IgnoreRule& rule) {
  const auto values = one_or_several(json[field]);
  if (!values) {
    return propagate(values);
  }
  if (field == "cpus") {
    const auto cpus = CpuSet::parse(join(*values, ","));
    rule.cpus = cpus.value_or(CpuSet{});
    return cpus ? Status{} : propagate(cpus);
  }
  for (const std::string& pattern : *values) {
    if (Status status = check_pattern(field, pattern, json); !status) {
      return status;
    }
  }
  rule.patterns.emplace(field, *values);
  return {};
}

Result<Silence> decode_silence(Json json) {
  const std::string reason = join(words(json["reason"].text()), " ");
  if (reason.empty()) {
    return fail("it has no reason; add `reason:` with a few words for the next person");
  }
  if (!json["expires"]) {
    return fail("it has no expiry; add `expires:` with a date like 2030-01-31");
  }
  const auto expires = parse_date_or_time(trim(json["expires"].text()));
  return expires ? Result<Silence>({reason, *expires})
                 : fail("expires: {}", expires.error().message);
}

Result<IgnoreRule> decode_rule(Json json) {
  if (!json.is_object()) {
    return fail("it is not a map; write its fields like `- kind: core_leaked`");
  }
  if (const Status known = check_keys(json, rule_keys()); !known) {
    return propagate(known);
  }
  IgnoreRule rule;
  for (const auto& [field, value] : json.members()) {
    if (field == "reason" || field == "expires") {
      continue;
    }
    if (const Status added = add_condition(field, json, rule); !added) {
      return fail("{}: {}", field, added.error().message);
    }
  }
  if (rule.patterns.empty() && !rule.cpus) {
    return fail("it would match every finding; add a field such as kind, pod or cpus");
  }
  const auto silence = decode_silence(json);
  rule.silence = silence.value_or(Silence{});
  return silence ? Result<IgnoreRule>(std::move(rule)) : propagate(silence);
}

Status add_rules(Json document, IgnoreRules& rules) {
  if (!document["version"]) {
    return fail("it has no version; begin it with `version: {}` and `ignore:`", kIgnoreFileVersion);
  }
  if (const std::string version = document["version"].text(); version != kIgnoreFileVersion) {
    return fail("its version is {}; write `version: {}`, or upgrade cpuwarden", excerpt(version),
                kIgnoreFileVersion);
  }
  if (Status known = check_keys(document, std::to_array<std::string_view>({"version", "ignore"}));
      !known) {
    return known;
  }
  if (document["ignore"] && !document["ignore"].is_array()) {
    return fail("ignore is not a list; begin each rule with a dash");
  }
  for (const Json item : document["ignore"].items()) {
    auto rule = decode_rule(item);
    if (!rule) {
      return fail("rule {}: {}", rules.size() + 1, rule.error().message);
    }
    rules.push_back(std::move(*rule));
  }
  return {};
}

}  // namespace

Result<IgnoreRules> parse_ignore_rules(std::string_view bytes) {
  const auto documents = parse_documents(bytes);
  if (!documents) {
    return propagate(documents);
  }
  if (documents->empty()) {  // a file is empty for a moment while an editor saves
    return fail("it is empty; for no rules, write `version: {}` and `ignore: []`",
                kIgnoreFileVersion);
  }
  IgnoreRules rules;
  for (const Document& document : *documents) {
    if (const Status added = add_rules(document.root(), rules); !added) {
      return propagate(added);
    }
  }
  return rules;
}

}  // namespace cpuwarden
