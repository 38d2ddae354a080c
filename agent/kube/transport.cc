#include "agent/kube/transport.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/json.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostBodyBytes = 128 * kMebibyte;
constexpr std::size_t kMostBytesAhead = kMebibyte;  // read from a socket, and not pumped yet
constexpr std::size_t kMostIdleStreams = 2;
constexpr Duration kMostRetryAfter = 1min;
constexpr Duration kLongestGapInABatch = 20ms;

std::string_view remedy_for(int status) {
  if (status == 401) {
    return "; check the token or the client certificate";
  }
  return status == 403 ? "; grant it in the agent's ClusterRole" : "";
}

}  // namespace

Transfer::Transfer(Transport& transport, Request request)
    : transport_(transport),
      thread_([this, request = std::move(request)](const std::stop_token& stop) {
        run(request, stop);
      }) {
  transport_.transfers_.insert(this);
}

Transfer::~Transfer() { transport_.transfers_.erase(this); }

void Transfer::run(const Request& request, const std::stop_token& stop) {
  std::vector<StreamPtr>& idle = transport_.idle_streams_;
  const auto report = [&](const auto& change) {
    std::unique_lock lock(transport_.mutex_);
    transport_.taken_.wait(lock, stop, [&] { return arrived_.body.size() < kMostBytesAhead; });
    change();
    transport_.has_news_ = true;
    lock.unlock();
    transport_.news_.notify_one();
  };
  const auto take_head = [&](const ResponseHead& head) {
    report([&] { arrived_.head = head; });
    return true;
  };
  const bool is_watch = request.path.contains("?watch=true");
  Instant last_part = std::chrono::steady_clock::now();
  const auto take_body = [&](std::string_view part) {
    const Instant now = std::chrono::steady_clock::now();
    if (is_watch && now - last_part > kLongestGapInABatch) {
      std::unique_lock lock(transport_.mutex_);
      transport_.batching_changed_.wait_until(lock, stop, now + Transport::kBatchTime,
                                              [&] { return now < transport_.batch_from_; });
    }
    report([&] { arrived_.body += part; });
    last_part = std::chrono::steady_clock::now();
  };

  StreamPtr stream;
  if (const std::scoped_lock lock(transport_.mutex_); !idle.empty()) {
    stream = std::move(idle.back());
    idle.pop_back();
  }
  const Status outcome =
      send_request(transport_.connection_, request, {take_head, take_body}, stream, stop);
  report([&] {
    arrived_.outcome = outcome;
    if (stream && !stop.stop_requested() && idle.size() < kMostIdleStreams) {
      idle.push_back(std::move(stream));
    }
  });
}

void Transfer::take_arrivals() {
  if (!done()) {
    seen_.head = arrived_.head;
    seen_.outcome = arrived_.outcome;
    if (seen_.body.size() + arrived_.body.size() > kMostBodyBytes) {
      seen_.outcome = fail("an answer is over the limit of {} MiB", kMostBodyBytes / kMebibyte);
    } else {
      seen_.body += std::exchange(arrived_.body, {});
    }
  }
}

std::optional<Error> Transfer::failure() const {
  const int code = status();
  if (code >= 300) {
    const auto answer = Document::parse(seen_.body);
    const std::string said = answer ? (*answer)["message"].text() : std::string(trim(seen_.body));
    return Error{fmt::format("the API server answered {}: {}{}", code,
                             valid_utf8(said.substr(0, 300)), remedy_for(code)),
                 code};
  }
  const Status outcome = seen_.outcome.value_or(Status{});
  return outcome ? std::nullopt : std::optional(Error{outcome.error().message});
}

Duration Transfer::retry_after() const { return std::min(seen_.head.retry_after, kMostRetryAfter); }

void Transport::pump(Duration limit) {
  std::unique_lock lock(mutex_);
  news_.wait_for(lock, limit, [this] { return has_news_; });
  has_news_ = false;
  std::ranges::for_each(transfers_, &Transfer::take_arrivals);
  lock.unlock();
  taken_.notify_all();
}

void Transport::batch_watches(Instant from) {
  std::unique_lock lock(mutex_);
  batch_from_ = from;
  lock.unlock();
  batching_changed_.notify_all();
}

void Transport::wake() {
  std::unique_lock lock(mutex_);
  has_news_ = true;
  lock.unlock();
  news_.notify_one();
}

}  // namespace cpuwarden
