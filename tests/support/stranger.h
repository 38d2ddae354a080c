#pragma once

#include <string>

#include "tests/support/agent.h"

namespace cpuwarden::test {

// Asks with curl from 127.0.0.2, which is not local to the agent. The body has the headers too.
inline Reply get_as_stranger(const std::string& url, const Arguments& flags = {}) {
  const Finished done = run(Arguments{"curl", "-si", "--noproxy", "*", "--interface", "127.0.0.2",
                                      "-m", "60", "-w", "%{stderr}%{http_code}", url} +
                            flags);
  return {std::stol(done.err), done.out};
}

inline Arguments bearer(const std::string& token) {
  return {"-H", "Authorization: Bearer " + token};
}

inline const Arguments kPrivateRoutes = {"/",
                                         "/api/v1/findings",
                                         "/api/v1/cpus",
                                         "/api/v1/status",
                                         "/api/v1/admission",
                                         "/api/v1/activity",
                                         "/api/v1/isolation",
                                         "/api/v1/pods",
                                         "/api/v1/pods/default/dpdk",
                                         "/api/v1/stalls",
                                         "/api/v1/history",
                                         "/api/v1/waits",
                                         "/api/v1/sizing",
                                         "/api/v1/trace",
                                         "/pod",
                                         "/api/v1/throttling?namespace=default&pod=dpdk",
                                         "/api/v1/preflight",
                                         "/api/v1/doctor"};

}  // namespace cpuwarden::test
