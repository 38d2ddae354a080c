#include "agent/sources/cluster/decode_whereabouts.h"
#include "agent/sources/cni/address_range.h"

namespace cpuwarden {

// A key is an offset from the range's address. Whereabouts skips one that is no number, and old
// releases recorded no pod.
Result<AddressPool> decode_address_pool(const ObjectRef& /*ref*/, Json object) {
  AddressPool pool{.range = object["spec"]["range"].text()};
  const auto first = parse_address(pool.range.substr(0, pool.range.find('/')));
  if (!first) {
    return fail("its range {} is not in CIDR notation; correct or delete the pool",
                excerpt(pool.range));
  }
  for (const auto& [key, allocation] : object["spec"]["allocations"].members()) {
    const auto offset = parse_number<std::uint64_t>(key);
    if (std::string pod = allocation["podref"].text(); offset && pod.contains('/')) {
      pool.allocations.push_back({format_address(*first + *offset), std::move(pod)});
    }
  }
  return pool;
}

}  // namespace cpuwarden
