#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace cpuwarden {

enum class NameOf : std::uint8_t {
  kNode,
  kNamespace,
  kPod,
  kContainer,
  kCgroup,
  kNetwork,
  kInterface,
  kProfile,
  kWorkload,
  kResource,
  kDevice,
  kClaim,
  kProcess,
};

// Gives each name a stand-in such as "pod-3", the same each time. They are numbered and not
// hashed, since a hash of a short name can be guessed.
class Pseudonyms {
 public:
  // With `on` false, every name stays as it is.
  explicit Pseudonyms(bool on) : on_(on) {}

  // Names that mean the same on every cluster stay, since checks go by some of them.
  std::string of(NameOf kind, std::string_view name);
  [[nodiscard]] bool on() const { return on_; }

 private:
  bool on_;
  std::map<NameOf, std::map<std::string, std::size_t>> numbers_;
};

}  // namespace cpuwarden
