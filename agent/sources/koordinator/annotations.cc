#include "agent/sources/koordinator/annotations.h"

#include "agent/base/lookup.h"
#include "agent/io/json_filter.h"

namespace cpuwarden {

// An error does not quote the annotation, since it ends up in captures.
Result<CpuSet> koordinator_cpus_of(const Pod& pod) {
  const std::string* text = find_in(pod.annotations, kKoordinatorCpusAnnotation);
  if (text == nullptr) {
    return CpuSet{};
  }
  const auto status = Document::parse(*text);
  if (!status || !status->root().is_object()) {
    return fail("it is not a JSON object");
  }
  const Json list = (*status)["cpuset"];
  auto cpus = CpuSet::parse(list.text());
  if (!cpus || (list && !list.is_string())) {
    return fail("its cpuset is not a CPU list");
  }
  if (cpus->size() > value_in(pod.scheduled_requests(), "cpu").units()) {
    return fail("it lists more CPUs than the pod requests");
  }
  return cpus;
}

std::optional<bool> asks_for_quota_burst(const Pod& pod) {
  const std::string* text = find_in(pod.annotations, kKoordinatorBurstAnnotation);
  if (text == nullptr) {
    return std::nullopt;
  }
  const auto config = Document::parse(*text);
  const std::string policy = config ? (*config)["policy"].text() : "";
  return policy != "none" && policy != "cpuBurstOnly";
}

std::string cut_down_koordinator_annotation(const std::string& value) {
  const auto document = Document::parse(value);
  return document && document->root().is_object() ? only({{"cpuset"}, {"policy"}})(document->root())
                                                  : "";
}

}  // namespace cpuwarden
