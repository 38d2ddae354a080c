#include <algorithm>
#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/verdicts.h"
#include "agent/io/documents.h"
#include "agent/kube/url.h"
#include "agent/node/state/kubelet_config.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

NodeVerdict decode_preflight(const Document& document, bool /*is_wide*/) {
  const auto answer = from_wire<PreflightAnswer>(document.root());
  NodeVerdict verdict{"unknown", kFleetUnknown};
  if (answer.verdict == "safe" || answer.verdict == "unsafe") {
    verdict = {answer.verdict, answer.verdict == "safe" ? kFleetOk : kFleetFailed};
  }
  for (const auto& [ledger, result] : answer.ledgers) {
    for (const auto& [reasons, label] :
         {std::pair{&result.refusals, "refused"}, {&result.doubts, "unsure"}}) {
      for (const std::string& reason : *reasons) {
        append(labelled(label, fmt::format("{}: {}", ledger, reason)), verdict.reasons);
      }
    }
    append(result.advice.empty() ? Lines{} : labelled("  next", result.advice), verdict.reasons);
  }
  for (const std::string& part : answer.unjudged) {
    append(labelled("not judged", part), verdict.reasons);
  }
  return verdict;
}

// Only the keys that agents judge leave this machine, since a URL may be logged.
Result<std::string> judged_part_of(const std::string& path) {
  constexpr std::size_t kMostBytes = 6000;  // what proxies take of a URL, once it is encoded
  const auto text = read_file(path);
  if (!text) {
    return propagate(text);
  }
  const auto documents = parse_documents(*text, RepeatedKeys::kLastWins);
  if (!documents) {
    return fail("{}: {}", path, documents.error().message);
  }
  for (const Document& document : *documents) {
    if (document["kind"].text() != "KubeletConfiguration") {
      continue;
    }
    JsonObject part = JsonObject().text("kind", "KubeletConfiguration");
    for (const auto& [key, value] : document.root().members()) {
      if (std::ranges::count(kKubeletConfigKeys, key) > 0) {
        part.raw(key, value.dump());
      }
    }
    return part.str().size() <= kMostBytes
               ? Result<std::string>(part.str())
               : fail(
                     "{}: its settings take more than the limit of {} bytes; leave out the feature "
                     "gates that stay as they are",
                     path, kMostBytes);
  }
  return fail(
      "{} holds no document of kind KubeletConfiguration; pass the file that the kubelet's "
      "--config would name",
      path);
}

}  // namespace

Result<int> fleet_preflight(FleetSession& session) {
  const FleetOptions& options = session.options();
  if (options.target.empty() && options.config_file.empty()) {
    return print_verdicts(session, {"/api/v1/preflight", "verdict", decode_preflight});
  }
  const auto config = options.config_file.empty() ? "" : judged_part_of(options.config_file);
  if (!config) {
    return propagate(config);
  }
  // An earlier agent would ignore the question. Its answer lacks this field, and so is refused.
  return print_verdicts(session, {fmt::format("/api/v1/preflight?target={}&config={}",
                                              options.target, url_encode(*config)),
                                  "not_judged", decode_preflight});
}

}  // namespace cpuwarden
