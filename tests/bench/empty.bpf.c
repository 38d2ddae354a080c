// Does nothing, so its run time is what the kernel's statistics add to that of every program.
#include "../../bpf/kernel.h"

char program_license[] SEC("license") = "Dual BSD/GPL";

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch) { return 0; }
