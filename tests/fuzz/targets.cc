// A libFuzzer target for each parser that the project wrote; $FUZZ_TARGET picks one. Each asserts a
// property besides not crashing.
#include <cstdio>
#include <cstdlib>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/correct/journal.h"
#include "agent/history/coarsening.h"
#include "agent/history/search.h"
#include "agent/history/trace_events.h"
#include "agent/io/documents.h"
#include "agent/io/environment.h"
#include "agent/kube/watch_stream.h"
#include "agent/sources/cgroups/cgroup_place.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/memory_checkpoint.h"
#include "agent/sources/kubelet/pod_resources.h"
#include "agent/sources/kubelet_config/config.h"
#include "agent/sources/kubelet_config/config_decoder.h"
#include "tests/support/must.h"
#include "tests/support/scene.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

void require(bool holds, int line = __builtin_LINE()) {
  if (!holds) {
    fmt::print(stderr, "the property in line {} does not hold\n", line);
    std::abort();
  }
}

void fuzz_cpu_list(std::string_view text) {
  if (const auto parsed = CpuSet::parse(text)) {
    require(must(CpuSet::parse(parsed->str())) == *parsed);
    CpuSet one_by_one;
    for (const int cpu : *parsed) {
      one_by_one.add(cpu);
    }
    require(one_by_one == *parsed);
  }
  if (const auto parsed = CpuSet::parse_mask(text)) {
    require(must(CpuSet::parse_mask(parsed->mask())) == *parsed);
  }
}

void fuzz_quantity(std::string_view text) {
  if (const auto parsed = Quantity::parse(text)) {
    require(must(Quantity::parse(parsed->decimal())) == *parsed);
    require(must(Quantity::parse(parsed->binary())) == *parsed);
    require((parsed->units() == 0) == parsed->is_zero());
  }
}

void fuzz_time(std::string_view text) {
  if (const auto duration = parse_duration(text)) {
    require(*duration >= Duration::zero());
    const Duration shown = must(parse_duration(format_duration(*duration)));
    require(std::chrono::abs(shown - *duration) <= (*duration < 2min ? *duration / 200 : 30s));
  }
  std::ignore = parse_past_time(text, WallTime(24h * 20000));
  if (const auto time = parse_rfc3339(std::string(text))) {
    require(parse_rfc3339(rfc3339(*time)) == time);
  }
}

// Whatever is accepted goes through every check.
void fuzz_cpu_checkpoint(std::string_view text) {
  if (const auto ledger = parse_cpu_checkpoint(text)) {
    Scene scene;
    scene.cpu_ledger = *ledger;
    require(!scene.skips("checkpoint_invalid"));
    require(!scene.ownership.in(Pool::kShared).intersects(ledger->assigned()));
  }
}

void fuzz_memory_checkpoint(std::string_view text) {
  if (const auto ledger = parse_memory_checkpoint(text)) {
    Scene scene;
    scene.manage_memory().memory_ledger = *ledger;
    require(!scene.skips("checkpoint_invalid"));
  }
}

// Nothing that a container names below itself may change whose time it is.
void fuzz_cgroup_path(std::string_view path) {
  CgroupPlace parent;
  for (const std::string_view name : split(path, '/')) {
    const CgroupPlace child = place_of_child(parent, name);
    const Account& above = parent.account;
    require(above.pod_uid.empty() || child.account.pod_uid == above.pod_uid);
    require(above.container_id.empty() || child.account == above);
    require(child.account.pod_uid.empty() || child.account.unit.empty());
    require(child.account.container_id.empty() || is_hex(child.account.container_id));
    parent = child;
  }
}

std::vector<std::string> events_in_chunks(std::string_view stream, std::size_t chunk) {
  std::vector<std::string> events;
  std::string arrived;
  Status status;
  for (std::size_t at = 0; status && at < stream.size(); at += chunk) {
    status =
        take_watch_events(arrived.append(stream.substr(at, chunk)), [&](const WatchEvent& event) {
          events.push_back(event.type + event.version + event.object.dump());
        });
  }
  events.push_back(status ? arrived : status.error().message);
  return events;
}

void fuzz_watch(std::string_view stream) {
  require(events_in_chunks(stream, 1 + (fnv1a_64(stream) % 50)) ==
          events_in_chunks(stream, stream.size()));
}

// One that opens can be added to, and then says the same to the next process.
void fuzz_journal(std::string_view text) {
  static const Scratch kFolder;
  kFolder.write("journal.jsonl", text);
  std::map<JournalKey, JournalEntry> entries;
  if (auto journal = Journal::open(kFolder.root(), "boot-1")) {
    must(journal->announce("epp", {{.target = "2", .from = "power", .to = "performance"}}, {}));
    entries = journal->entries();
  } else {
    require(read_text(kFolder.path("journal.jsonl")) == text);
    return;
  }
  require(must(Journal::open(kFolder.root(), "boot-1")).entries() == entries);
}

void fuzz_documents(std::string_view bytes) {
  for (const Document& document : parse_documents(bytes).value_or(std::vector<Document>{})) {
    require(Document::parse(document.root().dump()).has_value());
  }
}

// Whatever a unit says, each unknown setting and each refusal comes with its reason.
void fuzz_unit(std::string_view text) {
  static const Scratch kNode;
  kNode.write("etc/systemd/system/kubelet.service", text);
  kNode.write("env", text);
  HostFiles files(HostPaths::under(kNode.root()));
  if (const auto settings = read_kubelet_settings(files, {})) {
    for (const auto& [name, setting] : *settings) {
      require(setting.is_known() || !setting.note().empty());
    }
    const auto config = decode_config(*settings);
    require(config || !config.error().message.empty());
  }
}

// Each line is a record's type and its JSON, as if its checksum were right.
// The text is read as a file of each format, and as records that have passed their checksums.
void fuzz_history(std::string_view text) {
  static const Scratch kFolder;
  kFolder.write("000000000001.v1", text);
  kFolder.write("000000000002.v2", text);
  Blocks records;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) {
      records.add(line.front(), TimeRange::everything(), line.substr(1));
    }
  }
  kFolder.write("000000000003.v2", records.packed());
  const HistoryReader history = HistoryReader::of_folder(kFolder.root());
  const FoundStalls stalls = find_stalls(history, {});
  const FoundWaits waits = find_waits(history, {});
  const FoundEvents events = find_events(history, {});
  for (const JsonObject& answer :
       {to_wire(stalls), to_wire(waits), to_wire(events), trace_events(stalls, waits, events)}) {
    require(Document::parse(answer.str()).has_value());
  }
  const std::string coarser =
      coarsen(kFolder.root(), history.segments.back(), Coarseness::kQuarters);
  require(read_blocks(coarser, {}, [](char, std::string_view) {}) == 0);
}

void fuzz_devices(std::string_view message) {
  if (const auto devices = parse_allocatable_devices(message)) {
    // In protobuf, two messages in a row are one with both lists.
    require(must(parse_allocatable_devices(fmt::format("{0}{0}", message))) == *devices);
  }
}

using Target = void (*)(std::string_view);

Target chosen_target() {
  const std::map<std::string, Target> targets = {{"cpu-list", fuzz_cpu_list},
                                                 {"quantity", fuzz_quantity},
                                                 {"time", fuzz_time},
                                                 {"cpu-checkpoint", fuzz_cpu_checkpoint},
                                                 {"memory-checkpoint", fuzz_memory_checkpoint},
                                                 {"cgroup-path", fuzz_cgroup_path},
                                                 {"devices", fuzz_devices},
                                                 {"watch", fuzz_watch},
                                                 {"journal", fuzz_journal},
                                                 {"history", fuzz_history},
                                                 {"unit", fuzz_unit},
                                                 {"documents", fuzz_documents}};
  const auto found = targets.find(environment("FUZZ_TARGET"));
  if (found == targets.end()) {
    fmt::print(stderr, "set FUZZ_TARGET to the name of a folder in tests/fuzz/seeds\n");
    std::_Exit(2);
  }
  return found->second;
}

}  // namespace
}  // namespace cpuwarden::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto kTarget = cpuwarden::test::chosen_target();
  kTarget({data, size});
  return 0;
}
