#include "agent/kube/discovery.h"

namespace cpuwarden {
namespace {

constexpr Duration kAnswerLimit = 10s;

}  // namespace

Result<std::map<std::string, std::string>> decode_groups(Json answer) {
  if (!answer["groups"].is_array()) {
    return fail("the answer is not a list of API groups; check the server's address");
  }
  std::map<std::string, std::string> groups;
  for (const Json group : answer["groups"].items()) {
    groups[group["name"].text()] = group["preferredVersion"]["version"].text();
  }
  return groups;
}

void Discovery::step(Instant now) {
  if (transfer_ && (transfer_->done() || now >= next_)) {
    const Status taken = take_answer();
    status_ = taken ? SourceStatus::ok() : SourceStatus::error(taken.error().message);
    next_ =
        taken ? now + with_jitter(kLeastInterval) : backoff_.fail(now, transfer_->retry_after());
    has_tried_ = true;
    transfer_.reset();
  } else if (!transfer_ && now >= next_) {
    transfer_ = transport_.start({.path = "/apis"});
    next_ = now + kAnswerLimit;
  }
}

Status Discovery::take_answer() {
  if (!transfer_->done()) {
    return fail("the API server does not answer");
  }
  if (const auto failure = transfer_->failure()) {
    return std::unexpected(*failure);
  }
  const auto answer = Document::parse(transfer_->body());
  auto groups = decode_groups(answer ? answer->root() : Json{});
  if (!groups) {
    return propagate(groups);
  }
  groups_ = std::move(*groups);
  return {};
}

}  // namespace cpuwarden
