#include "exporters/page/sections.h"

namespace cpuwarden {

Html blind_section(const Audit& audit) {
  Html cards;
  for (const Source source : audit.scope) {
    if (audit.sources.failed(source)) {
      cards.add(R"(<article class="card warning"><h3><span class="tag">blind</span> {}</h3>)"
                "<p>{}</p></article>",
                name_of(source), audit.sources[source].detail);
    }
  }
  if (cards.empty()) {
    return cards;
  }
  return Html().add(
      R"(<section id="blind"><h2>Blind sources</h2><p class="note">The checks that need these are )"
      R"(skipped, and their findings stay as they were.</p><div class="cards">{}</div></section>)",
      cards);
}

Html sources_section(const Audit& audit) {
  Html rows;
  std::size_t readable = 0;
  for (const Source source : audit.scope) {
    const SourceStatus& status = audit.sources[source];
    readable += audit.sources.ok(source) ? 1 : 0;
    rows.add("<tr><td>{}<td>{}<td>{}", name_of(source), name_of(status.state), status.detail);
  }
  std::size_t skipped = 0;
  for (const auto& [kind, why] : audit.checks) {
    if (!why.empty()) {
      ++skipped;
      rows.add("<tr><td>{}<td>skipped<td>{}", kind, why);
    }
  }
  return Html().add(
      R"(<details id="sources"><summary>{} of {} sources are read, and {} of {} checks are )"
      "skipped</summary><table><tr><th>Source or check<th>State<th>Detail{}</table></details>",
      readable, audit.scope.size(), skipped, audit.checks.size(), rows);
}

}  // namespace cpuwarden
