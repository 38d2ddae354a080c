// The tracepoint programs of the stall recorder, other than the scheduler's. Each tells the CPU's
// recorder that another level or function now has the CPU.
#pragma once

#include "accounts.h"
#include "contract.h"
#include "kernel.h"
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
    recorder->inbox.ipi.detail = 0;
  }
}

// The general case of an interrupt's start.
__noinline int cw_enter_interrupt(struct cw_recorder* recorder, __u64 now, __u32 cause,
                                  __u64 detail) {
  if (!recorder) {
    return 0;
  }
  recorder->pending_since_ns = 0;
  if (!begin_change(recorder)) {
    recorder->totals.missed_events++;
    return 0;
  }
  follow_task(recorder, bpf_get_current_task_btf(), now);
  end_segment(recorder, now);
  if (cause == CW_CAUSE_IPI) {
    name_ipi(recorder, detail);
  } else {
    recorder->levels[CW_LEVEL_INTERRUPT] = (struct cw_culprit){.detail = detail, .cause = cause};
  }
  recorder->level = CW_LEVEL_INTERRUPT;
  recorder->was_interrupted = true;
  end_change(recorder);
  return 0;
}

// The general case of the end of an interrupt or a softirq.
__noinline int cw_leave_level(struct cw_recorder* recorder, __u64 now, __u32 level) {
  if (!recorder || recorder->level != level || !begin_change(recorder)) {
    return 0;
  }
  end_segment(recorder, now);
  recorder->in_softirq = recorder->in_softirq && level != CW_LEVEL_SOFTIRQ;
  recorder->level = recorder->in_softirq ? CW_LEVEL_SOFTIRQ : CW_LEVEL_TASK;
  recorder->interrupt_end_ns = now;
  end_change(recorder);
  return 0;
}

// Makes up for the start of an interrupt that has only been noted.
static __always_inline void enter_pending_interrupt(struct cw_recorder* recorder) {
  __u32 irq = recorder->pending_irq;
  __u64 since = *(volatile __u64*)&recorder->pending_since_ns;
  if (since) {
    cw_enter_interrupt(recorder, since, irq == CW_TIMER_IRQ ? CW_CAUSE_TIMER : CW_CAUSE_IRQ,
                       irq == CW_TIMER_IRQ ? 0 : irq);
  }
}

__noinline int cw_leave_interrupt(struct cw_recorder* recorder, __u64 now) {
  if (recorder) {
    enter_pending_interrupt(recorder);
    cw_leave_level(recorder, now, CW_LEVEL_INTERRUPT);
  }
  return 0;
}

// Another program names an IPI's function while it runs, so its start must be booked at once.
static __always_inline bool may_be_an_ipi(__u32 cause) {
  return cause == CW_CAUSE_IPI || (IPI_IS_AN_IRQ && cause == CW_CAUSE_IRQ);
}

// A handler starts with cold caches and branch predictors. So in the usual case, an interrupt of
// the running owner, its start is only noted, and its end has one test and no jump.
static __always_inline int enter_interrupt(__u32 cause, __u32 detail) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  if (may_be_an_ipi(cause) || RARELY(recorder->owner_state != CW_OWNER_RUNNING) ||
      RARELY(recorder->level != CW_LEVEL_TASK)) {
    cw_enter_interrupt(recorder, now, cause, detail);
    return 0;
  }
  *(volatile __u32*)&recorder->pending_irq = cause == CW_CAUSE_TIMER ? CW_TIMER_IRQ : detail;
  *(volatile __u64*)&recorder->pending_since_ns = now;
  return 0;
}

// The clock comes first, since reading it waits for all work before it.
static __always_inline int leave_interrupt(__u32 cause, __u32 detail) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  if (may_be_an_ipi(cause)) {
    return cw_leave_level(recorder, now, CW_LEVEL_INTERRUPT);
  }
  const struct cw_culprit culprit = {.detail = detail, .cause = cause};
  __u64 start = recorder->pending_since_ns;
  __u32 period = start >> CW_PERIOD_SHIFT;
  struct cw_culprit_row* row = &recorder->culprits[period & 1][first_row_of(&culprit)];
  __u64 unusual = (recorder->sequence & 1) | (recorder->task ^ bpf_get_current_task()) |
                  (recorder->started_for_ns ^ recorder->watch.since_ns) |
                  (row->culprit.cause ^ cause) | (row->culprit.detail ^ culprit.detail) |
                  (row->period ^ period) | ((now >> CW_PERIOD_SHIFT) ^ period) |
                  is_below((now - 1 - start) | (start - recorder->segment_start_ns), 0) |
                  does_not_follow_a_short_stall(recorder, start);
  asm volatile("" : "+r"(unusual));
  if (RARELY(unusual)) {
    cw_leave_interrupt(recorder, now);
    return 0;
  }
  advance_sequence(&recorder->sequence);
  book_lone_stall(recorder, &culprit, row, start, now);
  recorder->pending_since_ns = 0;
  recorder->level = CW_LEVEL_TASK;  // an NMI may have entered this interrupt since the test above
  recorder->was_interrupted = true;
  recorder->interrupt_end_ns = now;
  advance_sequence(&recorder->sequence);
  return 0;
}

// Each program's name is "cw_" and its tracepoint's. The agent loads those that the kernel has.
#define INTERRUPT_PROGRAMS(name, cause, detail)                                      \
  SEC("?tp_btf/" #name "_entry")                                                     \
  int cw_##name##_entry(__u64* arguments) { return enter_interrupt(cause, detail); } \
  SEC("?tp_btf/" #name "_exit")                                                      \
  int cw_##name##_exit(__u64* arguments) { return leave_interrupt(cause, detail); }

INTERRUPT_PROGRAMS(irq_handler, CW_CAUSE_IRQ, (__u32)arguments[0])
INTERRUPT_PROGRAMS(local_timer, CW_CAUSE_TIMER, 0)
INTERRUPT_PROGRAMS(reschedule, CW_CAUSE_IPI, CW_IPI_RESCHEDULE)
INTERRUPT_PROGRAMS(call_function, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(call_function_single, CW_CAUSE_IPI, CW_IPI_CALL_FUNCTION)
INTERRUPT_PROGRAMS(irq_work, CW_CAUSE_IPI, CW_IPI_IRQ_WORK)

SEC("?tp_btf/softirq_entry")
int BPF_PROG(cw_softirq_entry, unsigned int vector) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || !begin_change(recorder)) {
    return 0;
  }
  __u64 now = bpf_ktime_get_ns();
  follow_task(recorder, bpf_get_current_task_btf(), now);
  // With no interrupt before it, a softirq is part of the owner's own system call, such as a send.
  if (recorder->owner_state != CW_OWNER_RUNNING || !settings.sees_all_interrupts ||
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
int BPF_PROG(cw_softirq_exit) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->level != CW_LEVEL_SOFTIRQ) {
    return 0;
  }
  return cw_leave_level(recorder, bpf_ktime_get_ns(), CW_LEVEL_SOFTIRQ);
}

// The tracepoint fires after the handler, with the time that it took.
SEC("?tp_btf/nmi_handler")
int BPF_PROG(cw_nmi_handler, void* handler, __s64 took_ns) {
  struct cw_recorder* recorder = recorder_of(bpf_get_smp_processor_id());
  if (!recorder || recorder->started_for_ns != recorder->watch.since_ns) {
    return 0;
  }
  if (!(recorder->sequence & 1)) {
    enter_pending_interrupt(recorder);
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
  if (worker->cause == CW_CAUSE_TASK) {
    if (worker->detail) {
      end_segment(recorder, bpf_ktime_get_ns());
    }
    worker->detail = (__u64)work->func;
  }
  end_change(recorder);
  return 0;
}

// The programs from here on run on another CPU than the one whose recorder they write to.

static __always_inline int announce_ipi(__u32 cpu, __u64 detail) {
  struct cw_recorder* recorder = recorder_of(cpu);
  if (recorder) {
    struct task_struct* sender = bpf_get_current_task_btf();
    name_task(&recorder->inbox.ipi, sender, look_up_account_of(sender).slot);
    recorder->inbox.ipi.detail = detail;
  }
  return 0;
}

SEC("?raw_tp/csd_queue_cpu")
int BPF_PROG(cw_csd_queue_cpu, unsigned int cpu, unsigned long caller, void* function) {
  return announce_ipi(cpu, (__u64)function);
}

SEC("?tp_btf/ipi_send_cpu")
int BPF_PROG(cw_ipi_send_cpu, unsigned int cpu, unsigned long caller, void* function) {
  return function ? 0 : announce_ipi(cpu, CW_IPI_RESCHEDULE);
}

SEC("?tp_btf/sched_migrate_task")
int BPF_PROG(cw_sched_migrate_task, struct task_struct* task, int to_cpu) {
  __u32 cpu = cpu_of(task);
  struct cw_recorder* recorder = recorder_of(cpu);
  if (recorder && recorder->waiting_pid == task->pid && cpu != (__u32)to_cpu) {
    recorder->inbox.migrated_ns = bpf_ktime_get_ns();
  }
  return 0;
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
