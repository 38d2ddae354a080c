// The runtimes that Koordinator's own tests expect, in runtime_quota_calculator_test.go.
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

struct Team {
  int weight = 1;
  int request = 0;
  int min = 0;
  int runtime = 0;
  int max = 999;
};

struct Division {
  int total = 0;
  std::vector<Team> teams;
};

// clang-format off
const std::vector<Division> kDivisions = {
  {100, {{40, 5, 10, 5}, {60, 20, 15, 20}, {50, 40, 20, 35}, {80, 70, 15, 40}}},
  {100, {{40, 5, 10, 5}, {60, 20, 15, 20}, {50, 40, 20, 40}, {0, 70, 15, 15}}},
  {1000, {{1, 0, 600, 0, 800}, {1, 900, 500, 900, 1000}}},
  {1000, {{1, 300, 600, 300, 800}, {1, 900, 500, 700, 1000}}},
  {1000, {{1, 600, 600, 600, 800}, {1, 900, 500, 500, 1000}}},
  {1000, {{1, 900, 500, 900, 1000}}},
  {1200, {{1, 1000, 500, 800, 800}}},
  {1200, {{1, 1000, 500, 600, 800}, {1, 1500, 500, 600, 1000}}},
};

// Three GPUs are lent to ten teams. Newer releases hand them out by name, and older ones lose them.
const Division kLentGpus = {81, {{1, 0, 3, 0}, {1, 100, 8, 9}, {1, 100, 8, 9}, {1, 100, 8, 9},
                                 {1, 100, 8, 8}, {1, 100, 8, 8}, {1, 100, 8, 8}, {1, 100, 8, 8},
                                 {1, 100, 8, 8}, {1, 100, 7, 7}, {1, 100, 7, 7}}};
// clang-format on

std::string team_name(std::size_t index) { return fmt::format("team-{:02}", index); }

// Those tests do not scale mins. The CPU weight keeps a weight of zero from meaning the default.
std::vector<std::string> stale_teams(const Division& division) {
  std::string yaml = node_with(std::to_string(division.total));
  for (std::size_t index = 0; const Team& team : division.teams) {
    const std::string name = team_name(index++);
    yaml += elastic_quota(name, "", std::to_string(team.min), std::to_string(team.max),
                          std::to_string(team.runtime), "0", "",
                          fmt::format(R"({}shared-weight: '{{"cpu": "1", "memory": "{}"}}')",
                                      kKoordinatorKey, team.weight)) +
            quota_pod(name, name, std::to_string(team.request), "");
  }
  std::vector<std::string> names;
  for (const Finding& finding :
       SavedCluster(yaml, {.min_quota_scale = {false, "the test"}}).check("quota_runtime_stale")) {
    names.push_back(finding.object.substr(finding.object.rfind('/') + 1));
  }
  return names;
}

bool notices(Division division, std::size_t team, int error) {
  division.teams.at(team).runtime += error;
  return stale_teams(division) == std::vector{team_name(team)};
}

TEST(KoordinatorsOwnNumbers, AreRightAndOneUnitMoreOrLessIsNot) {
  for (const Division& division : kDivisions) {
    SCOPED_TRACE(&division - kDivisions.data());
    EXPECT_TRUE(stale_teams(division).empty());
    for (std::size_t team = 0; team < division.teams.size(); ++team) {
      EXPECT_TRUE(notices(division, team, 1)) << team;
      EXPECT_TRUE(division.teams[team].runtime == 0 || notices(division, team, -1)) << team;
    }
  }
}

TEST(KoordinatorsOwnNumbers, OneGpuIsNoticedUnlessAnOlderReleaseWouldLoseIt) {
  EXPECT_TRUE(stale_teams(kLentGpus).empty());
  for (std::size_t team = 1; team < kLentGpus.teams.size(); ++team) {
    EXPECT_TRUE(notices(kLentGpus, team, 1)) << team;
    EXPECT_EQ(notices(kLentGpus, team, -1), team > 3) << team;
  }
}

}  // namespace
}  // namespace cpuwarden::test
