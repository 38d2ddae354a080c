#include "agent/sources/cni/address_range.h"

#include <arpa/inet.h>

#include <algorithm>
#include <limits>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

void add_range(Json json, std::vector<AddressRange>& ranges) {
  if (auto range = AddressRange::of_subnet(json["subnet"].text())) {
    range->first = parse_address(json["rangeStart"].text()).value_or(range->first);
    range->last = parse_address(json["rangeEnd"].text()).value_or(range->last);
    range->gateway = parse_address(json["gateway"].text()).value_or(range->gateway);
    ranges.push_back(*range);
  }
}

}  // namespace

std::optional<Address> parse_address(const std::string& text) {
  std::array<unsigned char, sizeof(Address)> bytes{};
  const std::string as_ipv6 = text.contains(':') ? text : "::ffff:" + text;
  if ((!text.contains(':') && !text.contains('.')) ||
      inet_pton(AF_INET6, as_ipv6.c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  Address address = 0;
  for (const unsigned char byte : bytes) {
    address = (address << 8U) | byte;
  }
  return address;
}

std::string format_address(Address address) {
  std::array<unsigned char, sizeof(Address)> bytes{};
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, address >>= 8U) {
    *byte = static_cast<unsigned char>(address);
  }
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  std::string_view text = inet_ntop(AF_INET6, bytes.data(), buffer.data(), buffer.size());
  if (text.contains('.')) {
    strip_prefix(text, "::ffff:");
  }
  return std::string(text);
}

std::optional<AddressRange> AddressRange::of_subnet(const std::string& subnet) {
  const auto parts = split(subnet, '/');
  const bool is_ipv4 = !subnet.contains(':');
  const auto address = parse_address(std::string(parts.front()));
  const int host_bits =
      (is_ipv4 ? 32 : 128) - parse_number<std::uint8_t>(parts.back()).value_or(255);
  if (!address || host_bits < 2 || host_bits > 127) {
    return std::nullopt;
  }
  const Address hosts = (Address{1} << static_cast<unsigned>(host_bits)) - 1;
  const Address network = *address & ~hosts;
  return AddressRange{
      .first = network + 1, .last = network + hosts - (is_ipv4 ? 1 : 0), .gateway = network + 1};
}

std::uint64_t AddressRange::size() const {
  const Address count = last < first ? 0 : last - first + (contains(gateway) ? 0 : 1);
  return static_cast<std::uint64_t>(
      std::min<Address>(count, std::numeric_limits<std::uint64_t>::max()));
}

std::vector<AddressRange> ranges_in_config(Json config) {
  std::vector<AddressRange> ranges;
  for (const Json plugin : config["plugins"] ? config["plugins"].items() : std::vector{config}) {
    add_range(plugin["ipam"], ranges);
    for (const Json set : plugin["ipam"]["ranges"].items()) {
      for (const Json range : set.items()) {
        add_range(range, ranges);
      }
    }
  }
  return ranges;
}

}  // namespace cpuwarden
