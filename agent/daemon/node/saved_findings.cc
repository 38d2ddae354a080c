#include "agent/daemon/node/saved_findings.h"

#include <algorithm>
#include <cerrno>

#include "agent/io/file.h"
#include "agent/io/json_stream.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr int kSavedFindingsVersion = 1;

constexpr auto kOwnFields =
    std::to_array<FindingField>({{"subject", &Finding::subject}, {"message", &Finding::message}});

std::string path_in(const std::string& folder) { return folder + "/findings.json"; }

std::string encode(const Finding& finding) {
  JsonObject json;
  json.text("kind", name_of(finding.kind));
  const auto write = [&](const FindingField& field) {
    json.text_if_set(field.name, finding.*field.member);
  };
  std::ranges::for_each(kOwnFields, write);
  json.text_if_set("advice", finding.remedy.text());
  std::ranges::for_each(kFindingFields, write);
  json.text_if_set("ignore_reason", finding.ignored.value_or(Silence{}).reason);
  return json.text("severity", name_of(finding.severity))
      .text("cpus", finding.cpus.str())
      .flag("per_cpu", finding.per_cpu)
      .number("since_ns", Duration(finding.since.time_since_epoch()).count())
      .str();
}

Result<Finding> decode(Json json) {
  const auto* severity = std::ranges::find(kSeverityNames, json["severity"].text());
  const auto cpus = CpuSet::parse(json["cpus"].text());
  const std::int64_t since = json["since_ns"].integer().value_or(-1);
  const auto kind = kind_named(json["kind"].text());
  if (!kind || severity == kSeverityNames.end() || !cpus || since < 0) {
    return fail("a finding in it is damaged");
  }
  Finding finding{.kind = *kind,
                  .severity = static_cast<Severity>(severity - kSeverityNames.begin()),
                  .cpus = *cpus,
                  .per_cpu = json["per_cpu"].boolean().value_or(false),
                  .remedy = {.summary = json["advice"].text()},
                  .since = WallTime(Duration(since))};
  const auto read = [&](const FindingField& field) {
    finding.*field.member = json[field.name].text();
  };
  std::ranges::for_each(kOwnFields, read);
  std::ranges::for_each(kFindingFields, read);
  if (const Json reason = json["ignore_reason"]) {  // so that a restart announces no change
    finding.ignored = Silence{.reason = reason.text()};
  }
  return finding;
}

}  // namespace

// The first pass only checks the file.
Status read_saved_findings(const std::string& state_folder, const std::string& boot_id,
                           const std::function<void(const Finding&)>& visit) {
  const std::string path = path_in(state_folder);
  bool is_sound = true;
  const auto head = stream_json_list(path, "findings", [&](Json item) {
    is_sound = is_sound && decode(item);
    return Status{};
  });
  if (!head) {
    return head.error().code == ENOENT ? Status{} : propagate(head);
  }
  if ((*head)["version"].integer() != kSavedFindingsVersion) {
    return fail("{}: its format is not version {}", path, kSavedFindingsVersion);
  }
  if ((*head)["boot"].text() != boot_id) {
    return {};
  }
  if (!is_sound || !(*head)["findings"].items().empty()) {
    return fail("{}: a finding in it is damaged", path);
  }
  const auto visited = stream_json_list(path, "findings", [&](Json item) {
    const auto finding = decode(item);
    if (finding) {
      visit(*finding);
    }
    return finding ? Status{} : propagate(finding);
  });
  return visited ? Status{} : propagate(visited);
}

bool has_saved_findings(const std::string& state_folder) { return exists(path_in(state_folder)); }

Status save_findings(const std::string& state_folder, const std::string& boot_id,
                     const std::vector<Finding>& findings) {
  std::vector<std::string> items(findings.size());
  std::ranges::transform(findings, items.begin(), encode);
  const JsonObject saved = JsonObject()
                               .number("version", kSavedFindingsVersion)
                               .text("boot", boot_id)
                               .raw("findings", json_array(items));
  const Status made = make_folders(state_folder);
  return made ? replace_file(path_in(state_folder), saved.str() + '\n') : made;
}

}  // namespace cpuwarden
