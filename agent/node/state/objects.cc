#include "agent/node/state/objects.h"

namespace cpuwarden {

Resources sum_of_requests(const Objects& objects) {
  Resources sum = {{"pods", {}}};
  for (const auto& [uid, pod] : objects.pods) {
    if (pod.phase == PodPhase::kFinished) {
      continue;
    }
    sum["pods"] += Quantity::from_units(1);
    for (const Resources& part : {pod.scheduled_requests(), pod.overhead}) {
      for (const auto& [resource, amount] : part) {
        sum[resource] += amount;
      }
    }
  }
  return sum;
}

}  // namespace cpuwarden
