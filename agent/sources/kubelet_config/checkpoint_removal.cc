#include "agent/sources/kubelet_config/checkpoint_removal.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/node/state/kubelet.h"
#include "agent/node/state/neighbours.h"
#include "agent/sources/systemd/syntax.h"

namespace cpuwarden {
namespace {

// What the distributions' units run, and which deletes no file.
const std::set<std::string_view> kHarmlessPrograms = {
    "awk",  "chmod", "chown",     "echo",  "grep",    "ip6tables",   "iptables",
    "kill", "mkdir", "modprobe",  "mount", "swapoff", "restorecon",  "sleep",
    "test", "touch", "systemctl", "true",  "sysctl",  "systemd-cgls"};

class RemovalScan {
 public:
  explicit RemovalScan(std::string root_dir) : root_dir_(std::move(root_dir)) {}

  // Only a shell expands patterns; systemd passes them on as they are.
  void add_command(std::vector<std::string> command, const std::string& origin, bool in_shell) {
    while (!command.empty() && (command.front() == "!" || command.front() == "xargs" ||
                                command.front().starts_with('-'))) {
      command.erase(command.begin());
    }
    if (command.empty()) {
      return;
    }
    const std::string_view program = split(command.front(), '/').back();
    const bool is_shell = program == "sh" || program == "bash";
    if (is_shell && command.size() == 3 && command[1].ends_with('c')) {
      add_script(command[2], origin);
    } else if (program == "rm" && !join(command, " ").contains('$')) {
      add_removal(command, origin, in_shell);
    } else if (!kHarmlessPrograms.contains(program)) {
      add_doubt(fmt::format("{} runs {}, which may delete it", origin, excerpt(program)));
    }
  }

  void add_doubt(std::string reason) { doubt_ = std::move(reason); }

  [[nodiscard]] Known<std::string> result() const {
    return doubt_.empty() || removed_.size() == 2 ? Known<std::string>(join(removed_, ","), origin_)
                                                  : Known<std::string>::unknown(doubt_);
  }

 private:
  void add_script(std::string script, const std::string& origin) {
    std::ranges::replace_if(script, [](char c) { return c == '|' || c == '&'; }, ';');
    for (const std::string_view command : split(script, ';')) {
      add_command(split_quoted(command), origin, true);
    }
  }

  void add_removal(const std::vector<std::string>& command, const std::string& origin,
                   bool in_shell) {
    for (const std::string_view name :
         {kCpuCheckpointName, kMemoryCheckpointName, kDraCheckpointName}) {
      const std::string path = fmt::format("{}/{}", root_dir_, name);
      if (std::ranges::any_of(command, [&](const std::string& word) {
            return in_shell ? fnmatch(word.c_str(), path.c_str(), FNM_PATHNAME) == 0 : word == path;
          })) {
        removed_.insert(name);
        origin_ = origin;
      }
    }
  }

  std::string root_dir_;
  std::set<std::string_view> removed_;
  std::string origin_ = "no command that was seen deletes one";
  std::string doubt_;
};

}  // namespace

Known<std::string> removed_checkpoints(const std::vector<Words>& commands,
                                       const std::string& root_dir) {
  RemovalScan scan(root_dir);
  for (const Words& command : commands) {
    std::vector<std::string> texts;
    for (const Word& word : command) {
      texts.push_back(word.text);
      if (!word.unknown_because.empty() &&
          !kHarmlessPrograms.contains(split(texts.front(), '/').back())) {
        scan.add_doubt(word.unknown_because);
      }
    }
    scan.add_command(texts, command.empty() ? "" : command.front().origin, false);
  }
  return scan.result();
}

}  // namespace cpuwarden
