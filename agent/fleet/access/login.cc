#include "agent/fleet/access/login.h"

#include <algorithm>

#include "agent/io/clock.h"

namespace cpuwarden {

Result<Login::Current> Login::current() {
  if (!context_.exec) {
    return Current{context_.connection};
  }
  const std::scoped_lock lock(mutex_);
  if (!current_ || (expires_ && read_clocks().wall >= *expires_)) {
    current_ = run_plugin(*context_.exec);
  }
  return *current_;
}

void Login::note_accepted(int generation) {
  const std::scoped_lock lock(mutex_);
  last_accepted_ = std::max(last_accepted_, generation);
}

// After two refusals in a row, another run of the plugin would not help.
bool Login::note_refused(int generation) {
  const std::scoped_lock lock(mutex_);
  if (generation < generation_) {
    return true;
  }
  if (!context_.exec || (generation > 1 && last_accepted_ < generation)) {
    return false;
  }
  if (current_ && current_->has_value()) {
    current_.reset();
  }
  return true;
}

Result<Login::Current> Login::run_plugin(const ExecPlugin& plugin) {
  expires_.reset();
  const auto credential = run_exec_plugin(plugin);
  if (!credential) {
    return propagate(credential);
  }
  // If a credential has expired on arrival, a clock is wrong, and the server decides.
  if (credential->expires > read_clocks().wall) {
    expires_ = credential->expires;
  }
  Current next{context_.connection, ++generation_};
  next.connection.token = {.data = credential->token};
  next.connection.certificate = {.data = credential->certificate};
  next.connection.key = {.data = credential->key};
  return next;
}

}  // namespace cpuwarden
