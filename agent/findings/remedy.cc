#include "agent/findings/remedy.h"

#include <fmt/format.h>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

std::string through_a_debug_pod(const std::string& command, const std::string& node) {
  return command.empty() ? ""
                         : fmt::format(
                               "kubectl debug {} -q --attach --profile=sysadmin "
                               "--image=busybox:1.37 -- chroot /host sh -lc {}",
                               shell_word("node/" + node), shell_word(command));
}

}  // namespace

std::string Remedy::describe() const {
  std::string text = summary;
  if (!command.empty() && !is_for_kubectl) {
    text += " The command is for a root shell on the node.";
  }
  if (!command.empty() && persists) {
    text += *persists ? " It outlasts a reboot." : " It lasts until a reboot.";
  }
  if (!boot_parameter.empty()) {
    text +=
        fmt::format(" {} with {}.", command.empty() ? "Boot" : "To keep it, boot", boot_parameter);
  }
  return text;
}

std::string Remedy::text() const {
  return command.empty() ? describe() : describe() + " Run: " + command;
}

Remedy Remedy::spelled_for(Reader reader, const std::string& node) const {
  Remedy spelled = *this;
  if (reader == Reader::kAtKubectl && !is_for_kubectl && !needs_login && !node.empty()) {
    spelled.is_for_kubectl = true;
    spelled.command = through_a_debug_pod(command, node);
    spelled.undo = through_a_debug_pod(undo, node);
  }
  return spelled;
}

}  // namespace cpuwarden
