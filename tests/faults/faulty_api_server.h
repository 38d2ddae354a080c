#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/loopback.h"

namespace cpuwarden::test {

// An API server on loopback for the faults that a real one won't produce on demand. It has the
// Node of a NodeFiles, the pods that it is given, and a power workload that still lists CPU 5.
class FaultyApiServer {
 public:
  // Any other fault is an HTTP status.
  static constexpr int kNoFault = 0;
  static constexpr int kCutsStreams = 1;
  static constexpr int kStalls = 2;

  [[nodiscard]] std::string kubeconfig() const { return kubeconfig_for(listener_); }
  // Also strikes the watches that are open.
  void set_fault(int fault) { fault_ = fault; }
  // The pods that a list gives from now on. No watch tells of the change.
  void set_pods(const std::string& items) {
    const std::scoped_lock lock(mutex_);
    pods_ = items;
  }
  [[nodiscard]] int requests() const { return requests_; }
  [[nodiscard]] int patches() const { return patches_; }

 private:
  void serve(const std::stop_token& stop);
  void answer(UniqueFd client, int fault);

  UniqueFd listener_ = listen_on_loopback();
  std::vector<UniqueFd> kept_open_;
  std::mutex mutex_;
  std::string pods_;
  std::atomic<int> fault_ = kNoFault;
  std::atomic<int> requests_;
  std::atomic<int> patches_;
  std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

}  // namespace cpuwarden::test
