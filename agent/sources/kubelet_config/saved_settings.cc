#include "agent/sources/kubelet_config/saved_settings.h"

#include "agent/io/documents.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr int kSavedSettingsVersion = 1;

JsonObject settings_to_json(const KubeletSettings& settings) {
  JsonObject all;
  for (const auto& [name, setting] : settings) {
    all.object(name,
               setting.is_known()
                   ? JsonObject().text("value", setting.value()).text("origin", setting.note())
                   : JsonObject().text("unknown", setting.note()));
  }
  return all;
}

KubeletSettings settings_from_json(Json all) {
  KubeletSettings settings;
  for (const auto& [name, json] : all.members()) {
    settings.emplace(name, json["value"]
                               ? Known<std::string>(json["value"].text(), json["origin"].text())
                               : Known<std::string>::unknown(json["unknown"].text()));
  }
  return settings;
}

}  // namespace

std::string format_saved_settings(const SavedSettings& saved) {
  return JsonObject()
             .number("version", kSavedSettingsVersion)
             .number("started_ns", Duration(saved.started.time_since_epoch()).count())
             .object("running", settings_to_json(saved.running))
             .object("next", settings_to_json(saved.next))
             .str() +
         '\n';
}

Result<SavedSettings> read_saved_settings(const std::string& path) {
  const auto documents = read_documents(path);
  if (!documents) {
    return propagate(documents);
  }
  const Json saved = documents->empty() ? Json{} : documents->front().root();
  if (saved["version"].integer() != kSavedSettingsVersion) {
    return fail("{}: its format is not version {}; upgrade cpuwarden", path, kSavedSettingsVersion);
  }
  return SavedSettings{.started = WallTime(Duration(saved["started_ns"].integer().value_or(0))),
                       .running = settings_from_json(saved["running"]),
                       .next = settings_from_json(saved["next"])};
}

}  // namespace cpuwarden
