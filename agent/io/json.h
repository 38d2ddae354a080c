// simdjson behind a small view, so that its large header is compiled once.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

inline constexpr int kMostNesting = 100;
inline constexpr std::size_t kMostDocuments = 500'000;  // in one file

// The wording of those two limits in error messages.
std::string too_deep();
std::string too_many_documents();

// A value inside a Document, which must outlive it. Asking for what is not there gives a missing
// value, and null counts as missing, so look-ups chain without checks.
class Json {
 public:
  Json() = default;

  Json operator[](std::string_view key) const;
  explicit operator bool() const { return present_; }
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_string() const;

  // Any scalar as text, since people write both `cpu: 2` and `cpu: "2"`. Else empty.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> members() const;
  // As JSON text.
  [[nodiscard]] std::string dump() const;

 private:
  friend struct JsonAccess;

  std::array<std::uintptr_t, 2> element_{};
  bool present_ = false;
};

class Document {
 public:
  // Strict JSON, as programs write it. For what people save, see documents.h.
  static Result<Document> parse(std::string_view text);

  [[nodiscard]] Json root() const { return root_; }
  Json operator[](std::string_view key) const { return root_[key]; }

 private:
  std::shared_ptr<const void> storage_;
  Json root_;
};

}  // namespace cpuwarden
