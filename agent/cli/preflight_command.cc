#include "agent/cli/commands.h"
#include "agent/daemon/node/preflight.h"
#include "agent/io/output.h"

namespace cpuwarden {

int preflight_command(const Options& options) {
  const Preflight preflight = Preflight::read(options, options.next_minor);
  return print(options.json ? preflight.json() : preflight.text())
             ? std::to_underlying(preflight.verdict)
             : kExitUnknown;
}

}  // namespace cpuwarden
