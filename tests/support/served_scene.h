#pragma once

#include <map>
#include <string>

#include "agent/io/json.h"
#include "agent/report/view.h"
#include "exporters/http/routes.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {

// A Scene as `top` and `explain` get it: published, served as JSON and decoded.
struct ServedScene : Scene {
  // Lets time pass at these loads, and then audits.
  ServedScene& audit(Duration later = 15s);
  [[nodiscard]] Document get(const std::string& path) const;
  [[nodiscard]] MachineView machine(const std::string& route = "/api/v1/activity") const;
  [[nodiscard]] PodView pod(const std::string& name) const;

  struct Demand {
    double running = 0;
    double waiting = 0;
  };

  std::map<int, std::map<UsedBy, double>> loads;  // the rest is idle
  std::map<std::string, Demand> demands;          // of each pod's container `app`, in CPUs
  bool records_stalls = true;
  Usage usage;
  ReportStore store{now.monotonic};
};

}  // namespace cpuwarden::test
