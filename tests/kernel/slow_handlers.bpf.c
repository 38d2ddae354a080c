// Makes one real softirq or IPI take a known time, so that a poller can time it. These
// programs are attached after the agent's, and so run inside what the agent measures.
#include "../../bpf/kernel.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

#define MOST_SPINS (1 << 23)

const volatile __u32 slowed_cpu = 0;
const volatile __u64 delay_ns = 0;

__u32 is_armed = 0;
__u64 slowed_at_ns = 0;
__u64 slowed_argument = 0;

static long has_waited(__u32 index, void* until) { return bpf_ktime_get_ns() >= *(__u64*)until; }

static __always_inline int slow_down(__u64 argument) {
  if (is_armed && bpf_get_smp_processor_id() == slowed_cpu) {
    slowed_at_ns = bpf_ktime_get_ns();
    slowed_argument = argument;
    __u64 until = slowed_at_ns + delay_ns;
    bpf_loop(MOST_SPINS, has_waited, &until, 0);
    is_armed = 0;
  }
  return 0;
}

SEC("?tp_btf/softirq_entry")
int BPF_PROG(slow_softirq, unsigned int vector) { return slow_down(vector); }

SEC("?tp_btf/csd_function_entry")
int BPF_PROG(slow_ipi) { return slow_down(0); }
