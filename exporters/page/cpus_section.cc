#include <algorithm>
#include <cmath>
#include <map>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/report/recent_load.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

// On a larger machine a thread shows its owner's letter, and a table has the names.
constexpr std::size_t kMostCpusWithNames = 32;

// A to Z, then AA.
std::string owner_letters(std::size_t index) {
  constexpr std::size_t kLetters = 26;
  std::string letters;
  for (++index; index > 0; index = (index - 1) / kLetters) {
    letters.insert(letters.begin(), static_cast<char>('A' + ((index - 1) % kLetters)));
  }
  return letters;
}

std::string_view short_epp(std::string_view epp) {
  static const std::map<std::string_view, std::string_view> kShort = {
      {"performance", "P"}, {"balance_performance", "BP"}, {"balance_power", "BE"}, {"power", "E"}};
  const std::string_view* name = find_in(kShort, epp);
  return name != nullptr ? *name : epp;
}

std::string load_text(std::optional<double> load) {
  return load ? fmt::format("{:.0f}%", 100 * *load) : "?";
}

// Empty unless the finding is about who may run on its CPUs, or about their settings.
std::string_view mark_for(const Finding& finding) {
  if (!finding.counts() || finding.severity == Severity::kInfo) {
    return "";
  }
  if (finding.kind == Kind::kCoreConflict) {
    return "conflict";
  }
  return name_of(finding.kind).ends_with("_drift") ? "drift" : "";
}

class CpuTiles {
 public:
  explicit CpuTiles(const Timeline& timeline)
      : timeline_(timeline),
        audit_(*timeline.latest.report.audit),
        is_dense_(audit_.cpus.size() > kMostCpusWithNames) {
    for (const CpuReport& cpu : audit_.cpus) {
      nodes_[cpu.place.numa_node][cpu.place.core].push_back(&cpu);
      if (!cpu.pod_uid.empty()) {
        owners_[key_of(cpu)].cpus.add(cpu.cpu);
      }
    }
    for (std::size_t index = 0; auto& [key, owner] : owners_) {
      owner.letters = owner_letters(index++);
    }
    for (const Finding& finding : audit_.findings) {
      for (const int cpu : mark_for(finding).empty() ? CpuSet{} : finding.cpus) {
        faults_.try_emplace(cpu, &finding);
      }
    }
  }

  [[nodiscard]] Html html() const {
    Html section;
    section.add(R"(<section id="cpus" class="{}"><h2>CPUs</h2><p class="note">{}</p>)",
                is_dense_ ? "dense" : "roomy", legend());
    for (const auto& [id, cores] : nodes_) {
      section.add(R"(<h3>NUMA node {} <small>{}</small></h3><div class="cores">)", id,
                  pools_in(cores));
      for (const auto& [core, threads] : cores) {
        section.add(R"(<div class="core">)");
        for (const CpuReport* cpu : threads) {
          section.add("{}", thread(*cpu));
        }
        section.add("</div>");
      }
      section.add("</div>");
    }
    return section.add("{}</section>", is_dense_ ? owners() : Html());
  }

 private:
  using Threads = std::vector<const CpuReport*>;
  using OwnerKey = std::pair<ContainerName, std::string>;

  struct Owner {
    std::string letters;
    CpuSet cpus;
  };

  static OwnerKey key_of(const CpuReport& cpu) { return {cpu.holder, cpu.pod_uid}; }

  [[nodiscard]] std::string legend() const {
    std::string text = fmt::format(
        "A box is a core, and a line in it a thread: CPU, {}, load in about the last half minute, "
        "and EPP. * marks an EPP that is not the wanted one, and ! a conflict or a drift.",
        is_dense_ ? "pool or owner" : "pool, owner");
    if (is_dense_) {
      text +=
          " A letter alone is an exclusive CPU's owner. EPP is P for performance, BP for "
          "balance_performance, BE for balance_power and E for power.";
    }
    if (!audit_.sources.ok(Source::kBpf)) {
      text += " Without BPF the load is not known.";
    }
    if (!audit_.offline.empty()) {
      text += fmt::format(" Offline: {}.", audit_.offline.phrase());
    }
    return text;
  }

  static std::string pools_in(const std::map<int, Threads>& cores) {
    std::map<Pool, int> counts;
    for (const auto& [core, threads] : cores) {
      for (const CpuReport* cpu : threads) {
        ++counts[cpu->pool];
      }
    }
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [pool, count] : counts) {
      parts.push_back(fmt::format("{} {}", count, name_of(pool)));
    }
    return join(parts, ", ");
  }

  [[nodiscard]] Html holder(const CpuReport& cpu) const {
    if (!is_dense_) {
      return Html().add(R"(<span class="pool">{}</span><span class="owner">{} {}</span>)",
                        name_of(cpu.pool), pod_link(cpu.holder.pod), cpu.holder.container);
    }
    const Owner* owner = find_in(owners_, key_of(cpu));
    return Html().add(
        R"(<span class="pool">{} {}</span>)", cpu.pool == Pool::kExclusive ? "" : name_of(cpu.pool),
        owner != nullptr
            ? Html().add(R"(<a href="{}">{}</a>)", pod_address(cpu.holder.pod), owner->letters)
            : Html());
  }

  [[nodiscard]] Html fault(int cpu) const {
    const Finding* finding = value_in(faults_, cpu);
    return finding == nullptr
               ? Html()
               : Html().add(R"(<a class="fault" href="#finding-{}" title="{}">!{}</a>)",
                            finding->id(), name_of(finding->kind),
                            is_dense_ ? "" : " " + std::string(mark_for(*finding)));
  }

  [[nodiscard]] Html thread(const CpuReport& cpu) const {
    const std::string owner(trim(cpu.holder.pod.str() + " " + cpu.holder.container));
    const auto load = recent_share(timeline_, cpu.cpu, UsedBy::kIdle).transform([](double idle) {
      return 1 - idle;
    });
    const bool is_wrong = !cpu.epp.empty() && !cpu.wanted_epp.empty() && cpu.epp != cpu.wanted_epp;
    const std::string_view epp = cpu.epp.empty() ? std::string_view("-") : cpu.epp;
    return Html().add(
        R"(<div class="cpu {1}{9}" id="cpu{0}" title="CPU {0}: {1} {2}{3}" style="--load:{4}%">)"
        R"(<b>{0}</b>{5}{10}<span class="load">{6}</span><span class="epp">{7}{8}</span></div>)",
        cpu.cpu, name_of(cpu.pool), owner, is_wrong ? "; wanted EPP " + cpu.wanted_epp : "",
        std::lround(100 * load.value_or(0)), holder(cpu), load_text(load),
        is_dense_ ? short_epp(epp) : epp, is_wrong ? "*" : "",
        faults_.contains(cpu.cpu) ? " faulty" : "", fault(cpu.cpu));
  }

  [[nodiscard]] Html owners() const {
    Html entries;
    for (const auto& [key, owner] : owners_) {
      entries.add("<div><dt>{}<dd>{} {} <small>{}</small></div>", owner.letters,
                  pod_link(key.first.pod), key.first.container, owner.cpus.phrase());
    }
    return entries.empty() ? entries
                           : Html().add(R"(<h3>Owners</h3><dl id="owners">{}</dl>)", entries);
  }

  const Timeline& timeline_;
  const Audit& audit_;
  bool is_dense_;
  std::map<int, std::map<int, Threads>> nodes_;
  std::map<OwnerKey, Owner> owners_;
  std::map<int, const Finding*> faults_;  // by CPU, the gravest
};

}  // namespace

Html cpus_section(const Timeline& timeline) { return CpuTiles(timeline).html(); }

}  // namespace cpuwarden
