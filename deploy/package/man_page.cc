// Prints cpuwarden(1), from the tables that the command line is parsed by.
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/commands.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

// Safe at the start of a line, and with dashes that can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\n':
        escaped += "\n\\&";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string commands_section() {
  std::string page = ".SH COMMANDS\n";
  for (const CommandInfo& command : all_commands()) {
    std::string usage(command.name);
    for (const Flag& flag : all_flags()) {
      if (flag.is_positional() && flag.is_for(command)) {
        usage += fmt::format(" {}", flag.value_name);
      }
    }
    page += fmt::format(".SS \"{}\"\n{}.\n.PP\n.EX\n{}\n.EE\n", roff(usage), roff(command.summary),
                        roff(command.footer));
  }
  return page;
}

std::string flags_section() {
  std::string page = ".SH FLAGS\nA default stands in brackets.\n";
  for (const Flag& flag : all_flags()) {
    std::vector<std::string_view> users;
    for (const CommandInfo& command : all_commands()) {
      if (flag.is_for(command)) {
        users.push_back(command.name);
      }
    }
    if (!flag.is_positional()) {
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n.br\nFor {}.\n", roff(flag.name),
                          roff(flag.value_name), roff(flag.help), join(users, ", "));
    }
  }
  return page;
}

constexpr std::string_view kEnd = R"(.SH ENVIRONMENT
.TP
.B NODE_NAME
The default of \-\-node\-name.
.TP
.B CPUWARDEN_ROOTFS
The default of \-\-path.rootfs.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I /etc/default/cpuwarden
CPUWARDEN_FLAGS, the flags of the systemd service.
.TP
.I /var/lib/cpuwarden
The journal of EPP writes, the lock and the open findings.
.SH SEE ALSO
The manual in
.IR /usr/share/doc/cpuwarden .
)";

std::string man_page() {
  return fmt::format(
      ".TH CPUWARDEN 1 \"\" \"cpuwarden {}\"\n.nh\n.ad l\n"
      ".SH NAME\ncpuwarden \\- check a Kubernetes node's CPU ledgers against the kernel\n"
      ".SH SYNOPSIS\n.B cpuwarden\n.I COMMAND\n.RI [ FLAG ...]\n"
      ".SH DESCRIPTION\n{}\nIt changes nothing without \\-\\-correct. A wrong call exits 2.\n"
      "{}{}{}",
      version(), roff(kAbout), commands_section(), flags_section(), kEnd);
}

}  // namespace
}  // namespace cpuwarden

int main() { return cpuwarden::print(cpuwarden::man_page()) ? 0 : 1; }
