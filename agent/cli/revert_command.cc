#include <algorithm>

#include "agent/base/text.h"
#include "agent/cli/commands.h"
#include "agent/correct/revert.h"
#include "agent/correct/state_folder.h"
#include "agent/io/log.h"
#include "agent/io/output.h"
#include "agent/sources/host/procfs.h"
#include "exporters/json_report.h"

namespace cpuwarden {
namespace {

Result<Reverted> revert(const Options& options) {
  if (const auto folder = file_info(options.state_folder); !folder) {
    return fail("{}; without its journal the original values are not known, so check --path.state",
                folder.error().message);
  }
  const std::string boot_id = read_host(options.paths).boot_id;
  // A dry run writes nothing, so it needs no lock, and works beside a running agent.
  const auto open = options.dry_run && !boot_id.empty() ? Journal::read : Journal::open_to_revert;
  const RevertOptions how{.dry_run = options.dry_run, .undoes_repairs = options.undoes_repairs};
  auto journal = open(options.state_folder, boot_id);
  if (!journal) {
    return propagate(journal);
  }
  if (!exists(fix_folder_in(options.state_folder))) {
    return revert_all({&*journal}, options.paths, how);
  }
  auto fixes = open(fix_folder_in(options.state_folder), boot_id);
  if (!fixes) {
    return propagate(fixes);
  }
  return revert_all({&*journal, &*fixes}, options.paths, how);
}

std::string as_text(const Reverted& reverted, const Options& options) {
  std::string text;
  for (const Correction& correction : reverted.corrections) {
    text += printable(correction.describe()) + '\n';
  }
  if (!reverted.changed_by_others.empty()) {
    text += fmt::format("left {} alone: something else has set EPP since\n",
                        reverted.changed_by_others.phrase());
  }
  for (const LeftAlone& left : reverted.left) {
    text +=
        printable(fmt::format("left {} alone ({}): {}", left.target, left.action, left.reason)) +
        '\n';
  }
  if (text.empty() && !reverted.is_incomplete) {
    text = fmt::format("nothing to revert: {} records no change in this boot that still stands\n",
                       printable(options.state_folder));
  }
  return text;
}

std::string as_json(const Reverted& reverted) {
  std::vector<std::string> left;
  std::ranges::transform(reverted.left, std::back_inserter(left), [](const LeftAlone& one) {
    return JsonObject()
        .text("action", one.action)
        .text("target", one.target)
        .text("reason", one.reason)
        .str();
  });
  return JsonObject()
             .number("schema", 1)
             .raw("corrections", corrections_json(reverted.corrections))
             .text("changed_by_others", reverted.changed_by_others.str())
             .raw("left", json_array(left))
             .str() +
         '\n';
}

}  // namespace

int revert_command(const Options& options) {
  if (options.removes_state && !exists(options.state_folder)) {  // as when a pod starts again
    return print(options.json ? as_json(Reverted{}) : as_text(Reverted{}, options)) ? kExitOk
                                                                                    : kExitUnknown;
  }
  const auto reverted = revert(options);
  if (!reverted) {
    log::error("nothing was reverted", {{"cause", reverted.error().message}});
    return kExitUnknown;
  }
  const bool printed = print(options.json ? as_json(*reverted) : as_text(*reverted, options));
  if (reverted->is_incomplete) {
    log::error(
        "records of this boot's writes were lost, so some values may still be the agent's; "
        "reboot, or set them by hand and empty the state folder",
        {{"folder", options.state_folder}});
  }
  if (!printed || reverted->is_incomplete) {
    return kExitUnknown;
  }
  if (std::ranges::any_of(reverted->corrections, &Correction::failed)) {
    return kExitFailed;
  }
  const Status removed = options.removes_state && !options.dry_run
                             ? remove_state_folder(options.state_folder)
                             : Status{};
  if (!removed) {
    log::error("the state folder stays", {{"cause", removed.error().message}});
  }
  return removed ? kExitOk : kExitFailed;
}

}  // namespace cpuwarden
