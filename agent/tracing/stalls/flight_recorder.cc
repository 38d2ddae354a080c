#include "agent/tracing/stalls/flight_recorder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "agent/tracing/cpu_meter.h"

namespace cpuwarden {
namespace {

constexpr Duration kKeepNames = 5min;

// Unset if a program was writing it.
std::optional<cw_flight> copy_of(const cw_flight& shared) {
  const std::uint32_t serial = __atomic_load_n(&shared.serial, __ATOMIC_ACQUIRE);
  cw_flight copy;  // NOLINT(*-member-init): it is copied over
  std::memcpy(&copy, &shared, sizeof(copy));
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return serial != 0 && __atomic_load_n(&shared.serial, __ATOMIC_RELAXED) == serial
             ? std::optional(copy)
             : std::nullopt;
}

bool has_any_of(std::string_view function, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return function.contains(part); });
}

// A stack starts in the recorder, and goes through the interrupt or the switch that ran it.
void cut_the_way_to_the_recorder(std::vector<std::string>& stack) {
  const auto entry = std::ranges::find_if(stack, [](std::string_view function) {
    return function.starts_with("asm_sysvec_") || function == "asm_common_interrupt" ||
           function.ends_with("_64_irq");
  });
  stack.erase(stack.begin(), std::find_if(entry != stack.end() ? entry + 1 : stack.begin(),
                                          stack.end(), [](std::string_view function) {
                                            return function != "unknown" &&
                                                   !has_any_of(function,
                                                               {"bpf_", "stack_trace", "stack_walk",
                                                                "callchain", "__traceiter_"});
                                          }));
  if (std::ranges::any_of(stack, [](std::string_view function) {
        return function.contains("exit_to_user_mode");
      })) {
    stack.clear();  // it was preempted on its way back to user space, where it had run
  }
}

// The part that stands for the pod or unit that took most of a wait, with its largest process.
const StallPart& largest_of(const std::vector<StallPart>& parts) {
  std::map<std::tuple<Cause, UsedBy, std::string_view>, Duration> by_origin;
  std::map<std::optional<int>, Duration> by_process;
  const auto origin_of = [](const StallPart& part) {
    return std::tuple(part.culprit.cause, part.culprit.by, std::string_view(part.culprit.origin));
  };
  for (const StallPart& part : parts) {
    by_origin[origin_of(part)] += part.length;
    by_process[part.pid] += part.length;
  }
  return *std::ranges::max_element(parts, {}, [&](const StallPart& part) {
    return std::pair(by_origin[origin_of(part)], by_process[part.pid]);
  });
}

}  // namespace

void FlightRecorder::add_details(const cw_flight& flight, const Names& names, Stall& stall) {
  stall.thread = name_in_comm(flight.thread.comm);
  stall.tid = known_pid(flight.thread.pid);
  for (const cw_flight_part& part :
       std::span(flight.parts).first(std::min<std::size_t>(flight.part_count, CW_FLIGHT_PARTS))) {
    stall.parts.push_back({names_.name(part.culprit, stall.pod_uid, names), Duration(part.ns),
                           known_pid(part.culprit.pid)});
  }
  if (flight.has_more_parts != 0 && !stall.parts.empty()) {
    stall.parts.back() = {{.name = "several"}, stall.parts.back().length};
  }
}

void FlightRecorder::add_stack(const cw_flight& flight, Stall& stall) {
  if (known_pid(flight.stack_pid) != stall.pid ||
      flight.stack_cause != std::to_underlying(stall.culprit.cause)) {
    return;
  }
  for (const std::uint64_t address :
       std::span(flight.stack).first(std::min<std::size_t>(flight.stack_depth, CW_STACK_DEPTH))) {
    stall.stack.push_back(names_.function_at(address));
  }
  cut_the_way_to_the_recorder(stall.stack);
}

void FlightRecorder::describe(Stall& stall, std::uint64_t start_ns, const cw_flight& last,
                              const Names& names) {
  const auto is_it = [&](const cw_flight& flight) {
    return flight.start_ns == start_ns && flight.slot == 0 && flight.part_count > 0;
  };
  const auto kept = programs_.flights(stall.cpu);
  const auto found = std::ranges::find_if(kept, is_it);
  const auto flight = found != kept.end() ? copy_of(*found) : last;
  if (flight && is_it(*flight)) {
    add_details(*flight, names, stall);
    add_stack(*flight, stall);
  }
}

void FlightRecorder::add_long_wait(int cpu, const cw_flight& flight, const Snapshot& snapshot,
                                   Now now) {
  const Account& victim = slots_.account_of(flight.slot);
  Stall wait{.time = now.wall - (now.monotonic - from_kernel_time(flight.start_ns)),
             .length = Duration(flight.length_ns),
             .cpu = cpu,
             .pod = snapshot.names.pod(victim.pod_uid),
             .container = snapshot.names.container(victim.container_id),
             .pod_uid = victim.pod_uid};
  add_details(flight, snapshot.names, wait);
  if (victim.pod_uid.empty() || wait.parts.empty()) {
    return;
  }
  // Among waits, the pod's own tasks are its other threads, and nothing that was exec'd into it.
  for (StallPart& part : wait.parts) {
    part.culprit.origin = part.culprit.by == UsedBy::kOwner ? "" : part.culprit.origin;
  }
  const StallPart& largest = largest_of(wait.parts);
  wait.culprit = largest.culprit;
  wait.pid = largest.pid;
  add_stack(flight, wait);
  wait.pod_uid.clear();  // which would be a third of the record in the history
  long_waits_.push_back(std::move(wait));
}

void FlightRecorder::read_long_waits(const Snapshot& snapshot, Now now) {
  if (now.monotonic - names_forgotten_at_ >= kKeepNames) {
    names_forgotten_at_ = now.monotonic;
    names_.forget();
  }
  for (int cpu = 0; cpu < std::ssize(read_); ++cpu) {
    const std::uint32_t taken =
        __atomic_load_n(&programs_.banks()[cpu].flights_taken, __ATOMIC_ACQUIRE);
    const std::uint32_t read = std::exchange(read_[cpu], taken);
    const auto is_new_wait = [&](const cw_flight& flight) {
      return flight.serial - read - 1 < taken - read && flight.slot != 0;
    };
    for (const cw_flight& shared :
         taken != read ? programs_.flights(cpu) : std::span<cw_flight>()) {
      if (const auto flight = is_new_wait(shared) ? copy_of(shared) : std::nullopt;
          flight && is_new_wait(*flight)) {
        add_long_wait(cpu, *flight, snapshot, now);
      }
    }
  }
}

}  // namespace cpuwarden
