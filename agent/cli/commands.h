// The commands, each of which returns the process's exit status, and what they share.
#pragma once

#include <string_view>

#include "agent/cli/options.h"
#include "agent/io/file.h"

namespace cpuwarden {

int run_command(const Options& options);
int check_command(const Options& options);
int preflight_command(const Options& options);
int doctor_command(const Options& options);
int capture_command(const Options& options);
int cluster_command(const Options& options);
int top_command(const Options& options);
int explain_command(const Options& options);
int stalls_command(const Options& options);
int history_command(const Options& options);
int isolation_command(const Options& options);
int fix_command(const Options& options);
int revert_command(const Options& options);

// The exit status of a one-time audit. It also logs the sources that were lacking.
int exit_status(const Audit& audit, const Options& options);

}  // namespace cpuwarden
