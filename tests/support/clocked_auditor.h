#pragma once

#include "agent/cli/command_line.h"
#include "agent/daemon/node/inline_auditor.h"
#include "agent/io/clock.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {

inline const Arguments kDeclared = {"--epp.exclusive", "performance", "--epp.shared",
                                    "balance_power"};
inline const Arguments kCorrecting = kDeclared + Arguments{"--correct", "epp"};

// The agent's core on a NodeFiles, with a clock that the test moves.
class ClockedAuditor {
 public:
  ClockedAuditor(const NodeFiles& node, const Arguments& flags)
      : options_(parse_command_line(Arguments{"run"} + node.flags() + flags).value()),
        auditor_(options_) {
    audit();
  }

  const Audit& audit(Duration later = 1s) { return last_ = auditor_.audit(advance(later)); }
  // In sweeps, as the loop would.
  const Audit& wait(Duration time) {
    for (; time > 0s; time -= 10s) {
      audit(std::min<Duration>(time, 10s));
    }
    return last_;
  }
  void react(Duration later = 1ms) { auditor_.reactor().handle_events(advance(later), true); }
  std::vector<Correction> corrections() { return auditor_.take_corrections(); }
  [[nodiscard]] const Audit& last() const { return last_; }
  [[nodiscard]] std::vector<std::string> kinds() const {
    std::vector<std::string> kinds;
    kinds.reserve(last_.findings.size());
    for (const Finding& finding : last_.findings) {
      kinds.emplace_back(name_of(finding.kind));
    }
    return kinds;
  }

 private:
  Now advance(Duration time) { return now_ = {now_.monotonic + time, now_.wall + time}; }

  Options options_;
  InlineAuditor auditor_;
  Now now_ = read_clocks();
  Audit last_;
};

}  // namespace cpuwarden::test
