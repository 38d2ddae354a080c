#include "agent/node/checks/checks.h"

namespace cpuwarden {

Findings check_kubelet_down(const KubeletState& kubelet) {
  if (kubelet.kubelet_process.is_running) {
    return {};
  }
  return {{.message = "The kubelet is not running, so no pod starts or ends here, and its ledgers "
                      "are not kept up"}};
}

}  // namespace cpuwarden
