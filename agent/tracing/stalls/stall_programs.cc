#include "agent/tracing/stalls/stall_programs.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <array>
#include <memory>

#include "agent/base/text.h"
#include "agent/tracing/bpf_loading.h"

namespace cpuwarden {
namespace {

struct CauseTracepoint {
  std::string_view cause;
  std::string_view tracepoint;
};

constexpr auto kCauseTracepoints =
    std::to_array<CauseTracepoint>({{"irq", "irq_handler_entry"},
                                    {"softirq", "softirq_entry"},
                                    {"timer", "local_timer_entry"},
                                    {"ipi", "call_function_entry"},
                                    {"nmi", "nmi_handler"},
                                    {"IPIs' functions", "csd_function_entry"},
                                    {"IPIs' senders", "csd_queue_cpu"},
                                    {"kworkers' functions", "workqueue_execute_start"}});

class Tracepoints {
 public:
  [[nodiscard]] bool has(std::string_view name) const {
    return types_ && btf__find_by_name_kind(types_.get(), fmt::format("btf_trace_{}", name).c_str(),
                                            BTF_KIND_TYPEDEF) > 0;
  }

  [[nodiscard]] std::vector<std::string> unseen() const {
    std::vector<std::string> unseen;
    for (const CauseTracepoint& one : kCauseTracepoints) {
      if (!has(one.tracepoint)) {
        unseen.emplace_back(one.cause);
      }
    }
    return unseen;
  }

 private:
  std::unique_ptr<btf, void (*)(btf*)> types_{btf__load_vmlinux_btf(), btf__free};
};

}  // namespace

StallPrograms::StallPrograms(bpf_object* object, bool has_tickless_cpus) {
  const Tracepoints tracepoints;
  unseen_ = tracepoints.unseen();
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    std::string_view section = bpf_program__section_name(program);
    if (!bpf_program__autoload(program) &&
        (strip_prefix(section, "tp_btf/") || strip_prefix(section, "raw_tp/")) &&
        tracepoints.has(section) &&
        (has_tickless_cpus || (section != "page_fault_user" && section != "tick_stop"))) {
      bpf_program__set_autoload(program, true);
      programs_.push_back(program);
    }
  }
  // An entry without its exit would look like an interrupt that never ends.
  std::ranges::stable_partition(programs_, [](const bpf_program* one) {
    const std::string_view name = bpf_program__name(one);
    return name.ends_with("_exit") || name.ends_with("_end");
  });
}

std::vector<std::string> StallPrograms::unseen_on_this_kernel() { return Tracepoints().unseen(); }

bool StallPrograms::sees_all_interrupts() const {
  return std::ranges::none_of(unseen_, [](const std::string& cause) {
    return cause == "irq" || cause == "timer" || cause == "ipi";
  });
}

Status StallPrograms::attach() {
  for (bpf_program* program : programs_) {
    if (Status attached = attach_program(program, links_.emplace_back()); !attached) {
      detach();
      return attached;
    }
  }
  return {};
}

void StallPrograms::detach() {
  for (; !links_.empty(); links_.pop_back()) {
    bpf_link__destroy(links_.back());
  }
}

}  // namespace cpuwarden
