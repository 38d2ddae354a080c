#include "agent/kube/watch_stream.h"

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

std::unexpected<Error> lost_track(std::string why) {
  return std::unexpected(Error{std::move(why), kGone});
}

Status take_event(std::string_view line, const std::function<void(const WatchEvent&)>& visit) {
  const auto document = Document::parse(line);
  if (!document) {
    return lost_track("a watch event is damaged: " + document.error().message);
  }
  const Json object = (*document)["object"];
  const WatchEvent event{.type = (*document)["type"].text(),
                         .version = object["metadata"]["resourceVersion"].text(),
                         .object = object};
  if (event.type == "ERROR") {
    const std::string message = "the watch failed: " + object["message"].text();
    return object["code"].integer() == 429 ? fail("{}", message) : lost_track(message);
  }
  if (event.version.empty()) {
    return lost_track("a watch event has no resourceVersion");
  }
  visit(event);
  return {};
}

}  // namespace

Status take_watch_events(std::string& arrived,
                         const std::function<void(const WatchEvent&)>& visit) {
  for (std::size_t start = 0;;) {
    const std::size_t end = std::min(arrived.find('\n', start), arrived.size());
    if (end - start > kFileLimit) {
      return lost_track("a watch event is over the limit of 16 MiB");
    }
    if (end == arrived.size()) {
      arrived.erase(0, start);
      return {};
    }
    const std::string_view line = trim(std::string_view(arrived).substr(start, end - start));
    if (Status taken = line.empty() ? Status{} : take_event(line, visit); !taken) {
      return taken;
    }
    start = end + 1;
  }
}

}  // namespace cpuwarden
