#include "agent/node/state/wait.h"

#include <algorithm>
#include <numeric>

#include "agent/node/state/stall.h"

namespace cpuwarden {
namespace {

// Summing a week compares millions of pairs, and the ends of their pods' names tell most apart.
bool is_same_party(const WaitParty& one, const WaitParty& other) {
  return (one.pod.name.empty() || other.pod.name.ends_with(one.pod.name.back())) &&
         one.pod == other.pod && one.account.unit == other.account.unit;
}

bool is_same_culprit(const Blame& one, const Blame& other) {
  return one.cause == other.cause && one.found_no_row == other.found_no_row &&
         (one.party == other.party ||
          (one.party && other.party && is_same_party(*one.party, *other.party)));
}

void add_to(Duration& total, Duration time) { total = std::min(total + time, kLongestTotal); }

}  // namespace

std::string Blame::str() const {
  constexpr auto kPhrases = std::to_array<std::string_view>(
      {"its own CPU limit", "a limit above the pod", "its own other threads", "other pods",
       "the host's processes", "kernel threads", "the wake-up from idle", "unknown"});
  if (party) {
    return cause == WaitCause::kPod ? "pod " + party->pod.str() : party->account.unit;
  }
  const std::string_view phrase = kPhrases.at(std::to_underlying(cause));
  return reason().empty() ? std::string(phrase) : fmt::format("{} ({})", phrase, reason());
}

std::string_view Blame::reason() const {
  if (found_no_row) {
    return "the table of names was full";
  }
  return cause == WaitCause::kUnknown ? "a cgroup without a slot, or a time too long ago" : "";
}

Duration Waits::waited() const {
  return std::accumulate(causes.begin(), causes.end(), Duration{}, [](Duration sum, Duration time) {
    return std::min(sum + time, kLongestTotal);
  });
}

Duration Waits::waited_for_others() const {
  Duration sum{};
  for (std::size_t cause = 0; cause < causes.size(); ++cause) {
    add_to(sum, is_by_others(static_cast<WaitCause>(cause)) ? causes.at(cause) : 0s);
  }
  return sum;
}

double Waits::share_of_wanted(Duration time) const {
  return time > 0s ? to_seconds(time) / to_seconds(std::max(time, ran + waited())) : 0;
}

void Waits::add(const Blame& blame) {
  const auto same =
      std::ranges::find_if(culprits, [&](const Blame& one) { return is_same_culprit(one, blame); });
  if (same == culprits.end()) {
    culprits.push_back(blame);
  } else {
    add_to(same->time, blame.time);
  }
}

Waits& Waits::operator+=(const Waits& other) {
  constexpr std::size_t kMostCulprits = 48;
  add_to(ran, other.ran);
  for (std::size_t cause = 0; cause < causes.size(); ++cause) {
    add_to(causes.at(cause), other.causes.at(cause));
  }
  for (const Blame& blame : other.culprits) {
    add(blame);
  }
  if (culprits.size() > 2 * kMostCulprits) {
    keep_largest(kMostCulprits);
  }
  return *this;
}

void Waits::keep_largest(std::size_t count) {
  std::ranges::sort(culprits, std::greater{}, &Blame::time);
  culprits.resize(std::min(count, culprits.size()));
}

std::vector<Blame> Waits::parts() const {
  Waits all{.culprits = culprits};
  WaitCauses rest = causes;
  for (const Blame& blame : culprits) {
    rest.at(std::to_underlying(blame.cause)) -= blame.time;
  }
  for (std::size_t cause = 0; cause < rest.size(); ++cause) {
    if (rest.at(cause) > 0s) {
      all.add({.cause = static_cast<WaitCause>(cause), .time = rest.at(cause)});
    }
  }
  all.keep_largest(all.culprits.size());
  return all.culprits;
}

}  // namespace cpuwarden
