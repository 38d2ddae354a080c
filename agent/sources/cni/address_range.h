#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/io/json.h"

namespace cpuwarden {

// IPv4 addresses are mapped into IPv6, so one type serves both.
using Address = __uint128_t;

std::optional<Address> parse_address(const std::string& text);
std::string format_address(Address address);

// The addresses that host-local may hand out.
struct AddressRange {
  Address first = 0;
  Address last = 0;
  Address gateway = 0;

  // All of "10.0.0.0/24" but its own address, its gateway and its broadcast address.
  static std::optional<AddressRange> of_subnet(const std::string& subnet);
  [[nodiscard]] bool contains(Address address) const { return address >= first && address <= last; }
  // The number of addresses, capped at the largest 64-bit value.
  [[nodiscard]] std::uint64_t size() const;
};

// From a network's config or config list.
std::vector<AddressRange> ranges_in_config(Json config);

}  // namespace cpuwarden
