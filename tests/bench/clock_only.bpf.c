// Only reads the clock at an interrupt's start and end, which is the least that can time it.
#include "../../bpf/kernel.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(clock_only_entry) {
  bpf_ktime_get_ns();
  return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(clock_only_exit) {
  bpf_ktime_get_ns();
  return 0;
}
