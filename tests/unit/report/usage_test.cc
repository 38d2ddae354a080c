#include "agent/report/usage.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const RunTime kOneSecond{.by_numa_node = {{0, 1s}}};
const PodCgroups kPresent = {{"u", {}}};

TEST(ContainerTotals, HoldsTimeUntilTheNameArrives) {
  ContainerTotals book;
  Names names{.pods = {{"u", {"ns", "web"}}}};
  book.add({.pod_uid = "u", .container_id = "abcdef12"}, kOneSecond, names, Instant(0s));
  EXPECT_TRUE(book.totals().empty());
  names.containers["abcdef12"] = "app";
  book.prune(kPresent, names, Instant(5s));
  EXPECT_EQ(book.totals().at({{"ns", "web"}, "app"}).by_numa_node.at(0), 1s);
}

TEST(ContainerTotals, WhatStaysUnnamedIsTheSandbox) {
  ContainerTotals book;
  const Names names{.pods = {{"u", {"ns", "web"}}}};
  book.add({.pod_uid = "u", .container_id = "abcdef12"}, kOneSecond, names, Instant(0s));
  book.prune(kPresent, names, Instant(1min));
  EXPECT_TRUE(book.totals().contains({{"ns", "web"}, "POD"}));
  book.prune({}, names, Instant(1min));
  EXPECT_TRUE(book.totals().empty());
}

TEST(ContainerTotals, TwoPodsOfOneNameShareASeries) {
  ContainerTotals book;
  const Names names{.pods = {{"old", {"ns", "db-0"}}, {"new", {"ns", "db-0"}}}};
  book.add({.pod_uid = "old"}, kOneSecond, names, Instant(0s));
  book.add({.pod_uid = "new"}, kOneSecond, names, Instant(0s));
  EXPECT_EQ(book.totals().at({{"ns", "db-0"}, "POD"}).by_numa_node.at(0), 2s);
}

}  // namespace
}  // namespace cpuwarden::test
