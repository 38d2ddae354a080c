#include "agent/kube/reflector.h"

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr Duration kLeastWatch = 5min;
constexpr Duration kShortWatch = 1s;

}  // namespace

Reflector::Reflector(Collection collection, Transport& transport, ObjectSink& sink,
                     FirstList first_list)
    : collection_(std::move(collection)),
      transport_(transport),
      sink_(sink),
      lists_from_cache_(first_list == FirstList::kCached) {}

void Reflector::step(Instant now) {
  if (transfer_ && version_.empty()) {
    continue_list(now);
  } else if (transfer_) {
    continue_watch(now);
  }
  if (!version_.empty() && status_.state == SourceState::kOk && needs_list(now)) {
    transfer_.reset();
    version_.clear();
  }
  if (!transfer_ && now >= retry_at_) {
    send(now);
  }
}

Instant Reflector::confirmed_at() const {
  return is_selection() ? listed_at_ : std::max(listed_at_, event_at_);
}

std::optional<Instant> Reflector::older_confirmation(std::optional<Instant> other) const {
  if (status_.state != SourceState::kOk) {
    return other;
  }
  return std::min(confirmed_at(), other.value_or(Instant::max()));
}

bool Reflector::is_idle() const {
  return (status_.state == SourceState::kAbsent && !transfer_) ||
         (status_.state == SourceState::kOk && is_watching() && confirmed_at() >= wanted_since_ &&
          poll_until_ <= heard_at_);
}

bool Reflector::needs_list(Instant now) const {
  const Duration silence = now - heard_at_;
  if (confirmed_at() < wanted_since_ && (is_selection() || silence >= kAwaitEvent)) {
    return true;
  }
  if (now < poll_until_) {
    return silence >= kPollInterval;
  }
  return silence >= (is_selection() ? kListSelectionAgainAfter : kListAgainAfter);
}

void Reflector::send(Instant now) {
  const std::string list_path = lists_from_cache_ && continuation_.empty()
                                    ? collection_.cached_list_path()
                                    : collection_.page_path(continuation_);
  transfer_ = transport_.start(
      {.path = version_.empty() ? list_path
                                : collection_.watch_path(version_, with_jitter(kLeastWatch) / 1s)});
  sent_at_ = now;
  if (version_.empty() && continuation_.empty()) {
    list_began_at_ = now;
  }
  watching_since_.reset();
}

void Reflector::mark_current(Instant now) {
  status_ = SourceStatus::ok(
      now < poll_until_ ? fmt::format("the watch of {} missed changes, so they are listed every {}",
                                      collection_.type.resource, format_duration(kPollInterval))
                        : "");
}

void Reflector::continue_list(Instant now) {
  if (!transfer_->done()) {
    if (now - sent_at_ > (transfer_->status() == 0 ? 3 * kAnswerLimit : kListLimit)) {
      back_off({"the API server does not answer a list"}, now);
    }
    return;
  }
  if (const auto failure = transfer_->failure()) {
    back_off(*failure, now);
    return;
  }
  const auto page = Document::parse(transfer_->body());
  const Json metadata = page ? (*page)["metadata"] : Json{};
  if (metadata["resourceVersion"].text().empty()) {
    back_off({"the answer is not a Kubernetes list; check the server's address"}, now);
    return;
  }
  transfer_.reset();
  if (continuation_.empty()) {
    sink_.begin_list();
  }
  for (const Json item : (*page)["items"].items()) {
    sink_.add_listed(collection_.type, item);
  }
  continuation_ = metadata["continue"].text();
  if (continuation_.empty()) {  // only a missing token ends a list, since a page may have no items
    version_ = metadata["resourceVersion"].text();
    end_list(now);
  }
}

void Reflector::end_list(Instant now) {
  const bool was_trusted = status_.state == SourceState::kOk;
  if (sink_.end_list() && was_trusted && list_began_at_ - heard_at_ >= kSuspectSilence) {
    poll_until_ = now + kPollFor;
  }
  mark_current(now);
  has_tried_ = true;
  heard_at_ = now;
  if (!std::exchange(lists_from_cache_, false)) {  // a cached list confirms nothing
    listed_at_ = list_began_at_;
  }
}

void Reflector::continue_watch(Instant now) {
  if (transfer_->status() == 200) {
    watching_since_ = watching_since_.value_or(now);
    const Status taken =
        take_watch_events(transfer_->body(), [&](const WatchEvent& event) { apply(event, now); });
    if (!taken) {
      back_off(taken.error(), now);
      return;
    }
  }
  if (transfer_->done()) {
    end_watch(now);
  } else if (!watching_since_) {
    if (now - sent_at_ > kAnswerLimit) {
      back_off({"the API server does not answer a watch"}, now);
    }
  } else if (now - std::max(heard_at_, sent_at_) >= kWatchAgainAfter) {
    transfer_.reset();
  } else if (now - *watching_since_ >= kCatchUp) {
    mark_current(now);
  }
}

void Reflector::apply(const WatchEvent& event, Instant now) {
  if (event.type == "ADDED" || event.type == "MODIFIED") {
    sink_.put(collection_.type, event.object);
  } else if (event.type == "DELETED") {
    sink_.erase(collection_.type, event.object);
  }
  if (event.type != "BOOKMARK") {
    poll_until_ = {};
  }
  version_ = event.version;
  heard_at_ = event_at_ = now;
}

void Reflector::end_watch(Instant now) {
  if (auto failure = transfer_->failure()) {
    failure->code = transfer_->body().contains("ResourceVersionTooLarge") ? kGone : failure->code;
    back_off(*failure, now);
  } else if (!trim(transfer_->body()).empty()) {
    back_off({"the watch was cut in the middle of an event"}, now);
  } else if (now - sent_at_ < kShortWatch) {
    back_off({"the API server ends each watch at once"}, now);
  } else {
    transfer_.reset();
  }
}

void Reflector::back_off(const Error& error, Instant now) {
  retry_at_ = backoff_.fail(now, transfer_->retry_after());
  transfer_.reset();
  continuation_.clear();
  has_tried_ = true;
  status_ = SourceStatus::error(fmt::format("{}: {}", collection_.type.resource, error.message));
  if (error.code == kGone || error.code == kNotFound) {
    version_.clear();
  }
  if (error.code == kNotFound && !collection_.type.group.empty()) {
    sink_.begin_list();
    sink_.end_list();
    status_ = SourceStatus::absent(fmt::format("{} is not installed", collection_.type.kind));
    retry_at_ = now + with_jitter(kLookAgain / 2);
  }
}

}  // namespace cpuwarden
