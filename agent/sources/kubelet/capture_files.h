// What a capture keeps of the kubelet's files.
#pragma once

#include "agent/sources/common/capture.h"

namespace cpuwarden {

void capture_cpu_checkpoint(Capture& capture);
void capture_memory_checkpoint(Capture& capture);
void capture_devices(Capture& capture);
void capture_log_names(Capture& capture);

}  // namespace cpuwarden
