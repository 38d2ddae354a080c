#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/app/ignore_file.h"
#include "agent/io/host_paths.h"
#include "agent/kube/connection.h"
#include "agent/kubelet/config.h"
#include "agent/model/finding.h"
#include "agent/model/settings.h"
#include "agent/model/source.h"
#include "exporters/http_server.h"

namespace cpuwarden {

enum class Command : std::uint8_t {
  kRun,
  kCheck,
  kPreflight,
  kDoctor,
  kCapture,
  kCluster,
  kTop,
  kExplain,
  kRevert
};
enum class BpfMode : std::uint8_t { kAuto, kRequired, kOff };

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;   // findings, or the command could not do its job
inline constexpr int kExitUnknown = 2;  // a wrong call, or a source that could not be read

struct Options {
  Command command = Command::kCheck;
  HostPaths paths = HostPaths::under("/");
  std::string state_folder = "/var/lib/cpuwarden";
  ConfigOverrides kubelet;
  std::optional<std::string> followed_root_dir;  // the kubelet's, unless --path.kubelet was given
  std::string node_name;
  std::optional<Connection> connection;  // from --kubeconfig
  std::vector<std::string> object_files;
  bool post_events = true;

  // If the rootfs is a capture.
  std::map<Source, SourceStatus> captured_sources;
  std::string captured_settings;  // the file that holds the kubelet's
  std::optional<bool> captured_kubelet_runs;

  Settings settings;
  std::set<std::string> disabled_checks;
  IgnoreFile ignore_file;                   // as it was at the start
  std::optional<Duration> sweep_exclusive;  // zero for never
  bool correct_epp = false;
  bool correct_workloads = false;
  bool dry_run = false;

  BpfMode bpf = BpfMode::kAuto;
  bool bpf_writers = true;
  std::uint32_t bpf_slots = 2048;
  ListenAddress listen{.port = "10190"};

  std::string capture_file;
  bool anonymize = false;
  std::string agent_url = "http://127.0.0.1:10190";
  std::string pod;  // NAMESPACE/POD, as typed

  Severity fail_on = Severity::kWarning;
  std::set<Source> required;
  bool json = false;
  bool once = false;

  std::string log_level = "info";
  bool log_json = false;
};

}  // namespace cpuwarden
