#include "agent/sources/kubelet_config/source.h"

#include "agent/sources/common/capture.h"
#include "agent/sources/kubelet_config/kubelet_reader.h"
#include "agent/sources/kubelet_config/saved_settings.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

// A capture has every file at its usual place, and an anonymous one names none of the node's.
KubeletSettings as_captured(KubeletSettings settings, bool anonymize) {
  for (auto& [name, setting] : settings) {
    const bool is_place = name == kRootDirSetting || name == "podLogsDir";
    const std::string note = anonymize ? "as captured" : setting.note();
    if (!setting.is_known()) {
      setting = Known<std::string>::unknown(note);
    } else if (is_place) {
      setting = {"", "as captured"};
    } else {
      const bool hides = anonymize && name.ends_with("Cgroup") && !setting.is("");
      setting = {hides ? "/cgroup" : setting.value(), note};
    }
  }
  return settings;
}

// The kubelet's own files may hold credentials, so only the settings are kept.
void capture_settings(Capture& capture) {
  if (capture.sources.failed(Source::kKubeletConfig)) {
    return;
  }
  const Snapshot& snapshot = capture.snapshot;
  const bool anonymize = capture.names.on();
  capture.tar.add_file(
      kCapturedSettings,
      format_saved_settings(
          {.running = as_captured(snapshot.kubelet_config.settings, anonymize),
           .next = as_captured(snapshot.next_kubelet_config.settings, anonymize)}));
}

SourceReader settings_reader(const SourceOptions& options) {
  return [reader = KubeletReader(options)](Snapshot& snapshot) mutable { reader.read(snapshot); };
}

}  // namespace

SourceModule kubelet_config_source() {
  return {.source = Source::kKubeletConfig,
          .make_reader = settings_reader,
          .capture = capture_settings,
          .advice = {Absence::kLimits,
                     "Let the agent read the kubelet's unit and config, or pass --kubelet.flags."}};
}

// The config's reader reads it, because the settings in force depend on when the kubelet started.
SourceModule kubelet_process_source() {
  return {
      .source = Source::kKubeletProcess,
      .advice = {
          Absence::kLimits,
          "Mount /var/lib/kubelet/device-plugins. Its socket tells whether the kubelet runs, and "
          "whether its config has changed since it started."}};
}

}  // namespace cpuwarden
