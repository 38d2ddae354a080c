#include "agent/sources/kubelet_config/kubelet_reader.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/node/derive/liveness.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/kubelet_config/config.h"
#include "agent/sources/kubelet_config/config_decoder.h"
#include "agent/sources/kubelet_config/process.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

// Absent if none of the kubelet's own settings is known.
SourceStatus status_of(const KubeletSettings& settings) {
  std::set<std::string> origins;
  std::string unknown_because;
  for (const auto& [name, unused] : default_settings()) {
    const Known<std::string>* setting = find_in(settings, name);
    if (setting == nullptr) {
      continue;  // the capture is from a release that did not read it
    }
    if (!setting->is_known()) {
      unknown_because = setting->note();
    } else {
      origins.insert(setting->note());
    }
  }
  if (origins.empty()) {
    return SourceStatus::absent(unknown_because);
  }
  return SourceStatus::ok(
      join(origins, ", ") +
      (unknown_because.empty() ? "" : "; the rest is unknown: " + unknown_because));
}

void override_reservation(const ConfigOverrides& overrides, KubeletSettings& settings) {
  if (overrides.reserved_cpus) {
    settings["reservedSystemCPUs"] = {overrides.reserved_cpus->str(), "--reserved-cpus"};
  }
}

}  // namespace

Result<KubeletConfig> read_trial_config(const SourceOptions& options, const std::string& text) {
  ConfigOverrides overrides = options.kubelet;
  overrides.trial = text;
  HostFiles files(options.paths);
  const auto settings = read_kubelet_settings(files, overrides);
  return settings ? decode_config(*settings) : propagate(settings);
}

void KubeletReader::read(Snapshot& snapshot) {
  const auto process = [&] {
    return std::pair(snapshot.kubelet_process.started,
                     snapshot.sources.ok(Source::kKubeletProcess));
  };
  const auto before = process();
  read_process(snapshot);
  if (is_settled_ && process() == before && is_unchanged(stamps_)) {
    return;
  }
  const Status read = read_configs(snapshot);
  snapshot.sources[Source::kKubeletConfig] = read ? status_of(snapshot.kubelet_config.settings)
                                                  : SourceStatus::error(read.error().message);
  const WallTime now = read_clocks().wall;
  is_settled_ = read && !needs_saving_ && std::ranges::all_of(stamps_, [&](const auto& stamp) {
                  return stamp.second.is_settled_at(now);
                });
}

void KubeletReader::read_process(Snapshot& snapshot) const {
  SourceStatus& status = snapshot.sources[Source::kKubeletProcess];
  if (options_.captured_kubelet_runs) {
    snapshot.kubelet_process = {.is_running = *options_.captured_kubelet_runs};
    status = SourceStatus::ok();
    return;
  }
  if (snapshot.settings.replay) {
    status = SourceStatus::absent("a copy has no running kubelet");
    return;
  }
  store_reading(probe_kubelet(options_.paths), snapshot.kubelet_process, status);
  if (status.state == SourceState::kOk && !snapshot.kubelet_process.is_running &&
      just_booted(snapshot) &&
      snapshot.now.wall - snapshot.kubelet_process.started > snapshot.host.uptime) {
    status = SourceStatus::absent("the node has just booted, and the kubelet has not started yet");
  }
}

Status KubeletReader::read_configs(Snapshot& snapshot) {
  auto settings = read_settings(snapshot);
  if (!settings) {
    return propagate(settings);
  }
  if (options_.has_rewritten_config) {
    settings->running.erase(kUnquotedSetting);
    settings->next.erase(kUnquotedSetting);
  }
  override_reservation(options_.kubelet, settings->running);
  override_reservation(options_.kubelet, settings->next);
  auto next = decode_config(settings->next);
  auto running = next ? decode_config(settings->running) : next;
  if (!running) {
    return propagate(running);
  }
  snapshot.next_kubelet_config = std::move(*next);
  snapshot.kubelet_config = std::move(*running);
  return check_root_dir(settings->running);
}

Result<SavedSettings> KubeletReader::read_settings(const Snapshot& snapshot) {
  if (!options_.captured_settings.empty()) {
    return read_saved_settings(options_.captured_settings);
  }
  HostFiles files(options_.paths);
  const auto now = read_kubelet_settings(files, options_.kubelet);
  stamps_ = files.stamps();
  const auto running =
      now && snapshot.sources.ok(Source::kKubeletProcess)
          ? settings_at_start(snapshot.kubelet_process.started, *now, files.last_change())
          : now;
  if (!running) {
    return propagate(running);
  }
  return SavedSettings{.running = *running, .next = *now};
}

// What was known of this run of the kubelet stays known, whatever has happened to the files since.
Result<KubeletSettings> KubeletReader::settings_at_start(WallTime started,
                                                         const KubeletSettings& now,
                                                         WallTime last_change) {
  HostFiles unchanged(options_.paths, started);
  auto settings = last_change > started ? read_kubelet_settings(unchanged, options_.kubelet) : now;
  if (!settings) {
    return settings;
  }
  const std::string path = options_.state_folder + "/kubelet.json";
  if (remembered_.started != started) {
    remembered_ = read_saved_settings(path).value_or(SavedSettings{});
  }
  // Flags about the kubelet are the user's word, so they replace what an earlier process read.
  const bool is_told = options_.kubelet.flags || !options_.kubelet.paths.empty();
  for (auto& [name, setting] : *settings) {
    if (const auto earlier = value_in(remembered_.running, name);
        remembered_.started == started && earlier.is_known() && !(is_told && setting.is_known())) {
      setting = earlier;
    }
  }
  const SavedSettings current{.started = started, .running = *settings};
  const bool is_new = std::exchange(remembered_, current) != current;
  if (options_.is_resident && (is_new || needs_saving_ || !exists(path))) {
    needs_saving_ =
        !make_folders(options_.state_folder) || !replace_file(path, format_saved_settings(current));
  }
  stamps_[path] = file_info(path).value_or(FileInfo{});
  return settings;
}

// The checkpoints in the old folder are no longer the kubelet's.
Status KubeletReader::check_root_dir(const KubeletSettings& running) const {
  const Known<std::string> root_dir = value_in(running, kRootDirSetting);
  if (options_.followed_root_dir && !root_dir.may_be(*options_.followed_root_dir)) {
    return fail(
        "the kubelet's --root-dir is not the one that the agent reads; restart both, or pass "
        "--path.kubelet");
  }
  return {};
}

}  // namespace cpuwarden
