#pragma once

#include <string>
#include <vector>

#include "agent/base/result.h"

struct bpf_link;
struct bpf_object;
struct bpf_program;

namespace cpuwarden {

// The programs that only the stall recorder needs. A kernel may lack any of their tracepoints.
class StallPrograms {
 public:
  // Marks those for loading that this kernel has tracepoints for. Call it before the object is
  // loaded.
  StallPrograms(bpf_object* object, bool has_tickless_cpus);
  StallPrograms(const StallPrograms&) = delete;
  StallPrograms& operator=(const StallPrograms&) = delete;
  ~StallPrograms() { detach(); }

  // What the running kernel keeps from the recorder, such as "nmi" or "IPIs' senders".
  static std::vector<std::string> unseen_on_this_kernel();
  [[nodiscard]] const std::vector<std::string>& unseen() const { return unseen_; }
  [[nodiscard]] bool sees_all_interrupts() const;

  // The programs fire on every CPU, so attach them only while one is exclusive.
  Status attach();
  void detach();
  [[nodiscard]] bool is_attached() const { return !links_.empty(); }

 private:
  std::vector<bpf_program*> programs_;
  std::vector<bpf_link*> links_;
  std::vector<std::string> unseen_;
};

}  // namespace cpuwarden
