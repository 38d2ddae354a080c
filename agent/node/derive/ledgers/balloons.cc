#include "agent/node/derive/ledgers/balloons.h"

#include <algorithm>

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

// A container that has a cgroup.
struct BalloonMember {
  const NriContainer* cached = nullptr;  // null if the cache does not list it
  CpuSet saved;                          // empty unless the policy has placed it
  CpuSet actual;
  bool has_strayed = false;

  [[nodiscard]] bool surrounds(const BalloonMember& other) const {
    return actual != other.actual && actual.covers(other.actual);
  }
};

std::vector<BalloonMember> balloon_members(const Snapshot& snapshot) {
  std::vector<BalloonMember> members;
  for (const auto& [uid, pod] : snapshot.cgroups) {
    for (const auto& [id, cgroup] : pod.containers) {
      const NriContainer* cached = find_in(snapshot.nri_ledger.containers, id);
      const CpuSet saved = cached != nullptr && !cached->is_preserved ? cached->cpuset : CpuSet{};
      if (cached != nullptr || !snapshot.names.container(id).empty()) {
        members.push_back({cached, saved, cgroup.cpus.value_or(saved)});
      }
    }
  }
  return members;
}

// Two balloons are the same or apart, unless the cache shows that they share idle CPUs. Of two that
// overlap otherwise, the one that has left its saved CPUs is at fault.
bool has_strayed(const BalloonMember& own, const std::vector<BalloonMember>& members,
                 const CpuSet& online) {
  if (own.saved.empty() || own.actual == own.saved) {
    return false;
  }
  return (own.actual.covers(online) && !own.saved.covers(online)) ||
         std::ranges::any_of(members, [&](const BalloonMember& other) {
           return !other.saved.empty() && !other.saved.intersects(own.saved) &&
                  other.actual != own.actual && other.actual.intersects(own.actual) &&
                  !other.surrounds(own);
         });
}

bool is_alone(const BalloonMember& own, const CpuSet& cpus,
              const std::vector<BalloonMember>& members) {
  return std::ranges::none_of(members, [&](const BalloonMember& other) {
    const bool shares_now =
        !other.has_strayed && !other.surrounds(own) && other.actual.intersects(cpus);
    return &other != &own && (shares_now || other.saved.intersects(own.saved));
  });
}

}  // namespace

std::vector<CpuClaim> balloon_claims(const Snapshot& snapshot) {
  std::vector<BalloonMember> members = balloon_members(snapshot);
  CpuSet settled;
  for (BalloonMember& member : members) {
    member.has_strayed = has_strayed(member, members, snapshot.topology.online);
    settled |= member.has_strayed || member.saved.empty() ? CpuSet{} : member.actual;
  }
  const CpuSet reserved = snapshot.kubelet_config.reserved_cpus.value_or({});
  std::vector<CpuClaim> claims;
  for (const BalloonMember& member : members) {
    if (member.cached == nullptr || member.cached->pod_uid.empty()) {
      continue;
    }
    CpuClaim claim{.pod_uid = member.cached->pod_uid, .container = member.cached->name};
    // A `preserve` rule of the policy's config leaves a container without a cpuset.
    if (member.saved.empty()) {
      claim.is_exclusive = false;
      claim.leeway = Leeway::kAny;
    } else {
      claim.cpus = member.has_strayed ? member.saved : member.actual;
      // The saved CPUs of one that has strayed may have gone to another balloon since.
      claim.is_exclusive = member.cached->is_guaranteed && !claim.cpus.intersects(reserved) &&
                           !(member.has_strayed && claim.cpus.intersects(settled)) &&
                           is_alone(member, claim.cpus, members);
    }
    claims.push_back(std::move(claim));
  }
  return claims;
}

}  // namespace cpuwarden
