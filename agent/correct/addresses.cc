#include "agent/correct/addresses.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/sandboxes.h"

namespace cpuwarden {
namespace {

// A target is /NETWORK/ADDRESS, and its value is the id of the sandbox that holds it, or one of
// these.
constexpr const char* kNobody = "nobody";
constexpr const char* kReleased = "released";
// The kubelet gives up on a sandbox after four minutes.
constexpr Duration kLongestSetUp = 5min;

Result<Changes> plan_release(const Finding& finding, const Snapshot& snapshot) {
  const std::string name(split(finding.subject, ' ').front());
  const CniNetwork* network = find_in(snapshot.cni.networks, name);
  if (network == nullptr) {
    return fail("its network has gone");
  }
  const auto held = std::ranges::find(network->unmatched, finding.actual, &HeldAddress::address);
  if (held == network->unmatched.end()) {
    return fail("the address is no longer held");
  }
  if (snapshot.sources.ok(Source::kKubeletProcess) && !snapshot.kubelet_process.is_running) {
    return fail("the kubelet is down, so the sandbox's interface may still have the address");
  }
  const Sandboxes sandboxes(snapshot);
  if (!held->sandbox_id.empty() && !sandboxes.is_gone(held->sandbox_id, held->record)) {
    return fail("a pod here runs without a visible sandbox, and may own it");
  }
  const bool is_unexplained = !held->sandbox_id.empty() && held->record.pod_uid.empty();
  if (is_unexplained && held->record.pod.ns.empty() && !is_primary(*network, snapshot)) {
    return fail("nothing shows that it was a pod's, so another runtime may own it");
  }
  // containerd sets up a sandbox's network before its cgroup, and libcni records it only then.
  if (is_unexplained && sandboxes.may_one_be_starting() && !snapshot.settings.replay &&
      held->modified > snapshot.now.wall - kLongestSetUp) {
    return fail("it is under {} old, and may belong to a pod that is still starting",
                format_duration(kLongestSetUp));
  }
  return Changes{{.target = fmt::format("/{}/{}", name, held->address),
                  .from = held->sandbox_id.empty() ? kNobody : held->sandbox_id,
                  .to = kReleased,
                  .subject = fmt::format("{} of network {}", held->address, name)}};
}

Result<std::string> read_holder(const std::string& target, const HostPaths& paths) {
  const auto text = read_value(paths.cni_networks + target);
  if (!text) {
    return propagate(text);
  }
  return text->empty() ? kNobody : std::string(words(*text).front());
}

// host-local makes and fills a file under this lock. Pods wait for it to start, and so would the
// agent's other work, so it is only tried.
Attempt release_address(const Change& change, const HostPaths& paths) {
  const std::string path = paths.cni_networks + change.target;
  const std::string lock_path = path.substr(0, path.rfind('/')) + "/lock";
  const auto lock = open_file(lock_path, O_RDONLY | O_CREAT | O_NOFOLLOW);
  if (!lock) {
    return failure_of(lock.error());
  }
  if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? Attempt{Outcome::kBusy, "host-local holds " + lock_path}
                                : failure_of(system_failure("lock", lock_path).error());
  }
  if (const auto holder = read_holder(change.target, paths); holder != change.from) {
    return holder ? Attempt{Outcome::kNotNeeded} : failure_of(holder.error());
  }
  if (unlink(path.c_str()) != 0) {
    return failure_of(system_failure("remove", path).error());
  }
  return {.outcome = Outcome::kApplied, .read_back = kReleased};
}

std::string spell_release(const Change& change, const HostPaths& paths) {
  const std::string path = paths.cni_networks + change.target;
  return fmt::format("flock -n {} rm {}", shell_word(path.substr(0, path.rfind('/')) + "/lock"),
                     shell_word(path));
}

std::string describe_release(const Change& change) {
  return fmt::format("release address {}, held for {}{}", change.subject,
                     change.from == kNobody ? "" : "sandbox ", change.from.substr(0, 13));
}

}  // namespace

Corrector address_corrector() {
  using enum Outcome;
  return {
      .name = "addresses",
      .event_action = "ReleaseAddress",
      .kind = Kind::kIpLeaked,
      .outcomes = {kApplied, kDryRun, kReadOnly, kBusy, kFailed, kNotNeeded},
      .check = [](const Snapshot& snapshot) { return check_ip_leaked(snapshot, snapshot); },
      .describe = describe_release,
      .spell = spell_release,
      .file_repair = FileRepair{
          .plan = plan_release,
          .read = read_holder,
          .apply = release_address,
          .needs_to_write = [](const HostPaths& paths) { return std::vector{paths.cni_networks}; },
          .needs_fresh_objects = true,
          .why_final = "a released address may have a new owner"}};
}

}  // namespace cpuwarden
