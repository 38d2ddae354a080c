// Puts a sizing into sentences, and into a command where one is safe.
#include <algorithm>

#include "agent/base/text.h"
#include "agent/findings/make_remedy.h"
#include "agent/node/derive/sizing/forecast.h"
#include "agent/node/derive/sizing/sizing.h"

namespace cpuwarden {
namespace {

constexpr Duration kSeenLongEnoughToLower = 24h;

struct CpuResources {
  Quantity request;
  Quantity limit;

  bool operator==(const CpuResources&) const = default;
};

std::vector<std::string> flags_to_reach(CpuResources to, CpuResources from) {
  std::vector<std::string> flags;
  if (to.request != from.request) {
    flags.push_back("--requests=cpu=" + to.request.decimal());
  }
  if (to.limit != from.limit) {
    flags.push_back("--limits=cpu=" + to.limit.decimal());
  }
  return flags;
}

// Where the demand is hidden, the least that it can be would only need raising again.
Quantity limit_to_set(const ContainerSizing& sizing, Quantity needed) {
  return sizing.is_hidden() ? std::max(needed, rounded_up_to_a_step(sizing.limit + sizing.limit))
                            : needed;
}

// A Guaranteed pod stays one, and does not come to ask for whole CPUs, which might pin it.
Remedy set_resources(const ContainerSizing& sizing, CpuResources wanted) {
  const CpuSpec spec = sizing.spec.value_or(CpuSpec{.limit = sizing.limit});
  const CpuResources present{spec.request, spec.limit};
  if (!wanted.limit.is_zero()) {
    wanted.request = std::min(wanted.request, wanted.limit);
  }
  if (spec.is_guaranteed && wanted.limit != present.limit) {
    const bool would_be_pinned = sizing.exclusive_cpus == 0 && wanted.limit.millis() % 1000 == 0;
    wanted.limit += Quantity::from_millis(would_be_pinned ? 100 : 0);
    wanted.request = wanted.limit;
  }
  if (wanted == present) {
    return {};
  }
  std::vector<std::string> changes;
  if (wanted.request != present.request) {
    changes.push_back("request to " + wanted.request.decimal());
  }
  if (wanted.limit != present.limit) {
    changes.push_back("limit to " + wanted.limit.decimal());
  }
  const std::string change = join(changes, " and its ");
  if (spec.workload_kind.empty()) {
    return remedy("edit-resources", {{"container", sizing.container}, {"change", change}});
  }
  return remedy("set-resources", {{"namespace", sizing.pod.ns},
                                  {"workload", spec.workload_kind + "/" + sizing.workload},
                                  {"container", sizing.container},
                                  {"change", change},
                                  {"flags", flags_to_reach(wanted, present)},
                                  {"before", flags_to_reach(present, wanted)}});
}

bool can_raise_limit(const ContainerSizing& sizing) {
  return !sizing.limit.is_zero() && sizing.exclusive_cpus == 0 && !sizing.has_unusual_period &&
         (!sizing.spec || !sizing.spec->limit.is_zero());
}

CpuResources raised(const ContainerSizing& sizing, Quantity needed) {
  const CpuSpec spec = sizing.spec.value_or(CpuSpec{.limit = sizing.limit});
  return {spec.request, can_raise_limit(sizing) && needed > sizing.limit
                            ? std::max(spec.limit, limit_to_set(sizing, needed))
                            : spec.limit};
}

bool lacks_request(const ContainerSizing& sizing) {
  return sizing.spec && sizing.exclusive_cpus == 0 &&
         sizing.wanted > std::max(sizing.spec->request, Quantity::from_millis(10)) &&
         sizing.needed_request() > sizing.spec->request;
}

std::string about_the_limit(const ContainerSizing& sizing, double target) {
  const std::string limit = sizing.limit.decimal();
  const std::string enough = fmt::format("{} keeps throttling within {:g}% of the periods",
                                         sizing.needed_limit.decimal(), 100 * target);
  if (sizing.has_unusual_period) {
    return "Its CFS period is not 100 ms, so no limit can be forecast.";
  }
  if (sizing.limit.is_zero()) {
    return fmt::format("It has no limit. One of {}.", enough);
  }
  if (sizing.needed_limit <= sizing.limit) {
    return fmt::format("Its limit of {} is enough, since {}.", limit, enough);
  }
  const std::string present = fmt::format("Its limit of {} throttled it in {} of the periods",
                                          limit, percent(sizing.throttled_share()));
  if (sizing.is_hidden()) {
    return fmt::format(
        "{}, which hides how much it wants. It needs at least {}, so try {} and ask again.",
        present, sizing.needed_limit.decimal(),
        limit_to_set(sizing, sizing.needed_limit).decimal());
  }
  const LimitForecast now = sizing.at_present_limit.value_or(LimitForecast{});
  return fmt::format("{}. A limit of {}.{}", present, enough,
                     now.with_burst < now.throttled_share / 2
                         ? fmt::format(" A CFS burst as large as its quota would leave {}.",
                                       percent(now.with_burst))
                         : "");
}

std::string about_exclusive_cpus(const ContainerSizing& sizing) {
  const Quantity spare = sizing.spare_cpus();
  return fmt::format(
      "It left {:.3g} core-hours of its {} idle, and its peaks need {}.",
      to_seconds(sizing.idle_pinned) / 3600, counted(sizing.exclusive_cpus, "exclusive CPU"),
      spare.is_zero() ? "no fewer" : fmt::format("only {}", sizing.exclusive_cpus - spare.units()));
}

std::string about_pinning(const ContainerSizing& sizing) {
  const int cpus = sizing.cpus_to_pin();
  return fmt::format("With {} it would have been spared {} of waiting for others{}.",
                     counted(cpus, "exclusive CPU"), format_duration(sizing.waited_for_others),
                     sizing.free_cpus >= cpus ? ", and a NUMA node has room for that"
                                              : ", but no NUMA node has room for that");
}

}  // namespace

void advise(ContainerSizing& sizing, double throttled_target, bool is_of_all_replicas) {
  std::vector<std::string> sentences = {sizing.exclusive_cpus > 0
                                            ? about_exclusive_cpus(sizing)
                                            : about_the_limit(sizing, throttled_target)};
  CpuResources wanted = raised(sizing, sizing.needed_limit);
  const Quantity spare = sizing.spare_cpus();
  if (lacks_request(sizing) || (sizing.exclusive_cpus == 0 && !spare.is_zero())) {
    sentences.push_back(fmt::format("It requests {}, and wants {} in its busiest hour.",
                                    wanted.request.is_zero() ? "nothing" : wanted.request.decimal(),
                                    sizing.wanted.decimal()));
  }
  if (lacks_request(sizing)) {
    wanted.request = sizing.needed_request();
  } else if (!spare.is_zero() && sizing.spec && is_of_all_replicas &&
             std::min(sizing.range.length(), sizing.observed) >= kSeenLongEnoughToLower) {
    wanted.request -= std::min(spare, wanted.request);
    wanted.limit = sizing.spec->is_guaranteed ? wanted.request : wanted.limit;
  } else if (!spare.is_zero()) {
    sentences.emplace_back(
        "`kubectl cpuwarden sizing` lowers that once it has seen a day of all replicas.");
  }
  if (sizing.cpus_to_pin() > 0) {
    sentences.push_back(about_pinning(sizing));
  }
  if (sizing.observed < 1h) {
    sentences.push_back(fmt::format("It was seen for only {}, so it may need more.",
                                    format_duration(sizing.observed)));
  }
  sizing.advice = join(sentences, " ");
  sizing.remedy = set_resources(sizing, wanted);
}

Remedy remedy_for_throttling(const ContainerSizing& sizing) {
  return set_resources(
      sizing,
      raised(sizing, sizing.needed_limit > sizing.limit ? sizing.needed_limit : sizing.peak_limit));
}

}  // namespace cpuwarden
