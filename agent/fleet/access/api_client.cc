#include "agent/fleet/access/api_client.h"

#include <algorithm>
#include <cerrno>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr int kTooManyRequests = 429;
constexpr int kServerError = 500;
constexpr Duration kLookForInput = 50ms;
constexpr Duration kShortestRetryWait = 250ms;
constexpr std::size_t kMostAgentBytes = 32 * kMebibyte;

}  // namespace

std::string ApiReply::status_message() const {
  const auto answer = Document::parse(body);
  return answer && (*answer)["kind"].text() == "Status" ? (*answer)["message"].text().substr(0, 400)
                                                        : "";
}

Result<Document> ApiClient::call(const Request& request) {
  const auto reply = send(request, Limit::kSilence);
  if (!reply) {
    return fail("{}", reply.error().message);
  }
  if (reply->status >= 300) {
    const std::string said = reply->status_message();
    return std::unexpected(
        Error{fmt::format("the API server answered {}: {}{}", reply->status,
                          said.empty() ? excerpt(trim(reply->body)) : said,
                          reply->status == kUnauthorized
                              ? ". Log in again, and check that `kubectl get nodes` works"
                              : ""),
              reply->status});
  }
  auto answer = Document::parse(reply->body);
  return answer ? answer : fail("the kubeconfig's server does not answer as an API server does");
}

Result<ApiReply> ApiClient::send(const Request& request, Limit limit) {
  for (std::optional<Instant> deadline;;) {
    auto credentials = login_.current();
    if (!credentials) {
      return propagate(credentials);
    }
    if (!transport_ || credentials->generation != generation_) {
      transport_ = std::make_unique<Transport>(std::move(credentials->connection));
      generation_ = credentials->generation;
      deadline.reset();  // the time that a login takes does not count
    }
    deadline = deadline.value_or(read_clocks().monotonic + timeout_);
    const auto transfer = transport_->start(request);
    if (const Status ended = await(*transfer, limit, *deadline); !ended) {
      return propagate(ended);
    }
    if (const auto failure = transfer->failure(); failure && transfer->status() < 300) {
      return fail("{}", failure->message);
    }
    ApiReply reply{transfer->status(), std::move(transfer->body())};
    const Duration wait = std::max(transfer->retry_after(), kShortestRetryWait);
    const bool asks_to_wait = reply.status == kTooManyRequests ||
                              (reply.status >= kServerError && transfer->retry_after() > 0s);
    if (asks_to_wait && read_clocks().monotonic + wait < *deadline) {
      std::this_thread::sleep_for(wait);
    } else if (reply.status != kUnauthorized || reply.status_message().empty()) {
      login_.note_accepted(generation_);
      return reply;
    } else if (!login_.note_refused(generation_)) {
      return reply;
    }
  }
}

Status ApiClient::await(Transfer& transfer, Limit limit, Instant& deadline) {
  for (std::size_t received = 0; !transfer.done(); transport_->pump(kLookForInput)) {
    const Instant now = read_clocks().monotonic;
    const bool has_grown = std::exchange(received, transfer.body().size()) < transfer.body().size();
    if (limit == Limit::kSilence && has_grown) {
      deadline = now + timeout_;
    }
    if (limit == Limit::kWhole && received > kMostAgentBytes) {
      return fail("the answer is over the limit of {} MiB", kMostAgentBytes / kMebibyte);
    }
    if (!go_on_() || now > deadline) {
      return std::unexpected(
          Error{fmt::format("no answer in {}; see --request-timeout", format_duration(timeout_)),
                ETIMEDOUT});
    }
  }
  return {};
}

}  // namespace cpuwarden
