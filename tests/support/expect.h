#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "agent/base/text.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden {

inline void PrintTo(const CpuSet& set, std::ostream* out) {  // NOLINT(*-naming): GoogleTest's
  *out << '{' << set.str() << '}';
}

namespace test {

inline testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  return testing::AssertionResult(text.contains(part)) << "'" << part << "' in:\n" << text;
}

// A command's output on one line, so that a sentence can be looked for.
inline std::string unwrapped(const Finished& done) { return join(words(done.out), " "); }

inline bool in_ci() { return secure_getenv("CI") != nullptr; }

}  // namespace test

}  // namespace cpuwarden

// A test that can't run says so and skips. In CI that is a failure.
#define NEEDS(condition, what)                    \
  if (!(condition)) {                             \
    if (::cpuwarden::test::in_ci()) {             \
      FAIL() << "CI must provide " << (what);     \
    }                                             \
    GTEST_SKIP() << "this test needs " << (what); \
  }
