#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/base/time.h"
#include "bpf/contract.h"

namespace cpuwarden {

// What one CPU's recorder has gained since it was last read, in the kernel program's terms.
struct RecorderGrowth {
  cw_stall_totals totals{};
  std::vector<cw_culprit_row> culprits;
  std::vector<cw_stall> stalls;
  std::vector<cw_fault_burst> bursts;  // those that have ended
  std::optional<cw_stall> ongoing;
  Duration unbooked{};  // the part of `ongoing` that no total has yet
};

// Polls one recorder. It writes nothing to it, so the CPU is not interrupted.
class RecorderReader {
 public:
  // All that the recorder holds already is left out.
  explicit RecorderReader(const cw_recorder& shared);

  // Must run at least once a period. Unset if the recorder kept changing under the reader.
  std::optional<RecorderGrowth> read(Instant now);
  [[nodiscard]] const cw_flight& last_flight() const { return before_->flight; }

 private:
  void add_new_rows(const cw_recorder& fresh, RecorderGrowth& growth) const;

  const cw_recorder& shared_;
  std::unique_ptr<cw_recorder> before_ = std::make_unique<cw_recorder>();
  cw_stall_totals reported_{};
  std::uint64_t reported_until_ns_ = 0;  // the start of the last stall that was reported
  std::uint64_t bursts_until_ns_ = 0;    // likewise
};

}  // namespace cpuwarden
