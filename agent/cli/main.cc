#include <malloc.h>
#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <new>

#include "agent/cli/command_line.h"
#include "agent/cli/flags.h"
#include "agent/io/log.h"
#include "agent/io/output.h"

namespace {

[[noreturn]] void run_out_of_memory() {
  std::ignore =
      std::fputs("cpuwarden: out of memory; raise its limit, or give it less input\n", stderr);
  std::_Exit(cpuwarden::kExitUnknown);
}

// By default each thread gets a heap of its own and 8 MiB of address space.
void make_threads_small() {
  constexpr std::size_t kStackBytes = std::size_t{1024} * 1024;
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no threads yet
  // Freed chunks would wait in fast bins, and be merged much later from cold memory.
  mallopt(M_MXFAST, 0);  // NOLINT(concurrency-mt-unsafe)
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

}  // namespace

int main(int argc, char** argv) {
  // A closed log pipe must not end the agent between the journal and a write.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::set_new_handler(run_out_of_memory);
  make_threads_small();

  const auto options = cpuwarden::parse_command_line({argv + 1, argv + argc});
  if (!options) {
    const auto& [code, text] = options.error();
    if (code == cpuwarden::kExitOk) {
      cpuwarden::log::configure("info", false);
      return cpuwarden::print(text) ? code : cpuwarden::kExitUnknown;
    }
    std::ignore = std::fputs(text.c_str(), stderr);
    return code;
  }
  cpuwarden::log::configure(options->log_level, options->log_json);
  return cpuwarden::command_named(options->command)->run(*options);
}
