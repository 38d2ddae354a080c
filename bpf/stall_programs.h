// The tracepoint programs of the stall recorder, other than the scheduler's. Each tells the CPU's
// recorder that another level or function now has the CPU.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "kernel.h"
#include "own_memory.h"
#include "stalls.h"

#define SOFTIRQ_AFTER_INTERRUPT_NS 100000

// Takes the sender's name, if the sender announced this IPI.
static __always_inline void name_ipi(struct cw_recorder* recorder, __u64 detail) {
  struct cw_culprit* ipi = &recorder->levels[CW_LEVEL_INTERRUPT];
  *ipi = (struct cw_culprit){.detail = detail, .cause = CW_CAUSE_IPI};
  if (recorder->inbox.ipi.detail == detail) {
    ipi->comm[0] = recorder->inbox.ipi.comm[0];
    ipi->comm[1] = recorder->inbox.ipi.comm[1];
    ipi->slot = recorder->inbox.ipi.slot;
    ipi->pid = recorder->inbox.ipi.pid;
    recorder->inbox.ipi.detail = 0;
  }
}

static __always_inline struct cw_bank* own_bank(void) {
  __u32 cpu = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&banks, &cpu);
}

static __always_inline bool may_be_an_ipi(__u32 cause) {
  return cause == CW_CAUSE_IPI || (IPI_IS_AN_IRQ && cause == CW_CAUSE_IRQ);
}

static __always_inline int enter_interrupt(__u32 cause, __u32 detail) {
  struct cw_bank* bank = own_bank();
  if (RARELY(!bank)) {
    return 0;
  }
  bank->is_in_irq = true;
  struct cw_recorder* recorder = &bank->recorder;
  if (!recorder->watch.owner) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  if (!begin_change(recorder)) {
    recorder->totals.missed_events++;
    return 0;
  }
  follow_task(recorder, bpf_get_current_task_btf(), now);
  end_segment(recorder, now);
  if (RARELY(is_in_long_stall(recorder, recorder->watch.threshold_ns, now))) {
    cw_sample_stack(recorder);
  }
  if (cause == CW_CAUSE_IPI) {
    name_ipi(recorder, detail);
  } else {
    recorder->levels[CW_LEVEL_INTERRUPT] = (struct cw_culprit){.detail = detail, .cause = cause};
  }
  recorder->level = CW_LEVEL_INTERRUPT;
  end_change(recorder);
  return 0;
}

// Ends an interrupt or a softirq.
static __always_inline int leave_level(__u32 level) {
  struct cw_bank* bank = own_bank();
  if (RARELY(!bank)) {
    return 0;
  }
  *(level == CW_LEVEL_SOFTIRQ ? &bank->is_in_softirq : &bank->is_in_irq) = false;
  struct cw_recorder* recorder = &bank->recorder;
  if (!recorder->watch.owner || RARELY(recorder->level != level)) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  if (!begin_change(recorder)) {
    return 0;
  }
  end_segment(recorder, now);
  recorder->in_softirq = recorder->in_softirq && level != CW_LEVEL_SOFTIRQ;
  recorder->level = recorder->in_softirq ? CW_LEVEL_SOFTIRQ : CW_LEVEL_TASK;
  recorder->interrupt_end_ns = now;
  __u32 cause = recorder->levels[level].cause;
  if (cause == CW_CAUSE_TIMER || (IPI_IS_AN_IRQ && cause == CW_CAUSE_IRQ)) {
    cw_sample_faults(recorder, now);
  }
  end_change(recorder);
  return 0;
}

// Each program's name is "cw_" and its tracepoint's. The agent loads those that the kernel has.
#define INTERRUPT_PROGRAMS(name, cause, detail)                                      \
  SEC("?tp_btf/" #name "_entry")                                                     \
  int cw_##name##_entry(__u64* arguments) { return enter_interrupt(cause, detail); } \
  SEC("?tp_btf/" #name "_exit")                                                      \
  int cw_##name##_exit(__u64* arguments) { return leave_level(CW_LEVEL_INTERRUPT); }

INTERRUPT_PROGRAMS(irq_handler, CW_CAUSE_IRQ, (__u32)arguments[0])
INTERRUPT_PROGRAMS(local_timer, CW_CAUSE_TIMER, 0)
INTERRUPT_PROGRAMS(reschedule, CW_CAUSE_IPI, CW_IPI_RESCHEDULE)
INTERRUPT_PROGRAMS(call_function, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(call_function_single, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(irq_work, CW_CAUSE_IPI, CW_IPI_IRQ_WORK)

SEC("?tp_btf/softirq_entry")
int BPF_PROG(cw_softirq_entry, unsigned int vector) {
  struct cw_bank* bank = own_bank();
  if (RARELY(!bank)) {
    return 0;
  }
  bank->is_in_softirq = true;
  struct cw_recorder* recorder = &bank->recorder;
  if (!recorder->watch.owner || !begin_change(recorder)) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  follow_task(recorder, bpf_get_current_task_btf(), now);
  // With no interrupt before it, a softirq is part of the owner's own system call, such as a send.
  if (!cw_owner_has_the_cpu(recorder) || !settings.sees_all_interrupts ||
      now - recorder->interrupt_end_ns < SOFTIRQ_AFTER_INTERRUPT_NS) {
    end_segment(recorder, now);
    recorder->levels[CW_LEVEL_SOFTIRQ] =
        (struct cw_culprit){.detail = vector, .cause = CW_CAUSE_SOFTIRQ};
    recorder->level = CW_LEVEL_SOFTIRQ;
    recorder->in_softirq = true;
  }
  end_change(recorder);
  return 0;
}

SEC("?tp_btf/softirq_exit")
int BPF_PROG(cw_softirq_exit) { return leave_level(CW_LEVEL_SOFTIRQ); }

// If the timer wakes the owner, the owner has waited since the timer was due.
SEC("?tp_btf/hrtimer_expire_entry")
int BPF_PROG(cw_hrtimer_expire_entry, struct hrtimer* timer) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (recorder && !cw_owner_has_the_cpu(recorder)) {
    __u64 due = timer->node.expires - timer->base->offset;
    __u64 now = bpf_ktime_get_ns();
    recorder->timer_due_ns = due < now ? due : now;  // a timer with slack may fire early
  }
  return 0;
}

SEC("?tp_btf/hrtimer_expire_exit")
int BPF_PROG(cw_hrtimer_expire_exit) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (recorder) {
    recorder->timer_due_ns = 0;
  }
  return 0;
}

// The tracepoint fires after the handler, with the time that it took.
SEC("?tp_btf/nmi_handler")
int BPF_PROG(cw_nmi_handler, void* handler, __s64 took_ns) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->started_for_ns != recorder->watch.since_ns) {
    return 0;
  }
  if (!begin_change(recorder)) {
    recorder->totals.missed_events++;
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  __u8 level = recorder->level;
  end_segment(recorder, now - took_ns);
  recorder->levels[CW_LEVEL_NMI] =
      (struct cw_culprit){.detail = (__u64)handler, .cause = CW_CAUSE_NMI};
  recorder->level = CW_LEVEL_NMI;
  end_segment(recorder, now);
  recorder->level = level;
  end_change(recorder);
  return 0;
}

// One IPI may run several functions. The first one also takes the time before it.
// The csd programs are raw, since Linux 6.12 lets no tp_btf program read a function pointer.
SEC("?raw_tp/csd_function_entry")
int BPF_PROG(cw_csd_function_entry, void* function) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != CW_LEVEL_INTERRUPT) {
    return 0;
  }
  const struct cw_culprit* interrupt = &recorder->levels[CW_LEVEL_INTERRUPT];
  if (may_be_an_ipi(interrupt->cause) && begin_change(recorder)) {
    if (interrupt->detail >= CW_FIRST_ADDRESS) {
      end_segment(recorder, bpf_ktime_get_ns());
    }
    name_ipi(recorder, (__u64)function);
    end_change(recorder);
  }
  return 0;
}

SEC("?tp_btf/workqueue_execute_start")
int BPF_PROG(cw_workqueue_execute_start, struct work_struct* work) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != CW_LEVEL_TASK || !begin_change(recorder)) {
    return 0;
  }
  struct cw_culprit* worker = &recorder->levels[CW_LEVEL_TASK];
  if (worker->detail >= CW_FIRST_ADDRESS) {
    end_segment(recorder, bpf_ktime_get_ns());
  }
  worker->detail = (__u64)work->func;
  end_change(recorder);
  return 0;
}

// The programs from here on run on another CPU than the one whose recorder they write to.

// An interrupt or a softirq sends on its own account, and not on that of the task that it
// interrupts.
static __always_inline int announce_ipi(__u32 cpu, __u64 detail) {
  struct cw_recorder* recorder = recorder_of(cpu);
  struct cw_bank* own = own_bank();
  if (!recorder || !own) {
    return 0;
  }
  struct task_struct* sender = bpf_get_current_task_btf();
  if (own->is_in_irq || own->is_in_softirq) {
    recorder->inbox.ipi = (struct cw_culprit){};
  } else {
    name_task(&recorder->inbox.ipi, sender, look_up_account_of(sender).slot);
  }
  recorder->inbox.ipi.detail = detail;
  return 0;
}

SEC("?raw_tp/csd_queue_cpu")
int BPF_PROG(cw_csd_queue_cpu, unsigned int cpu, unsigned long caller, void* function, __u64 call) {
  struct cw_recorder* recorder = recorder_of(cpu);
  if (recorder) {
    recorder->inbox.call_queued_ns = bpf_ktime_get_ns();
    recorder->inbox.call = call;
  }
  return announce_ipi(cpu, (__u64)function);
}

SEC("?tp_btf/ipi_send_cpu")
int BPF_PROG(cw_ipi_send_cpu, unsigned int cpu, unsigned long caller, void* function) {
  return function ? 0 : announce_ipi(cpu, CW_IPI_RESCHEDULE);
}

// The agent runs this itself, to name a kernel function without the right to read /proc/kallsyms.
char function_name[64] = {};

SEC("?raw_tp")
int cw_name_function(struct bpf_raw_tracepoint_args* context) {
  static const char format[] = "%ps";
  __u64 address = context->args[0];
  bpf_snprintf(function_name, sizeof(function_name), format, &address, sizeof(address));
  return 0;
}

// The agent loads it only where some CPU has no tick.
SEC("?tp_btf/tick_stop")
int BPF_PROG(cw_tick_stop, int has_stopped, int dependency) {
  __u32 cpu = bpf_get_smp_processor_id();
  struct cw_bank* bank = bpf_map_lookup_elem(&banks, &cpu);
  if (bank && !has_stopped) {
    bank->tick_kept++;
    bank->tick_kept_by = dependency;
  }
  return 0;
}
