#include "exporters/http/request_handler.h"

#include <microhttpd.h>

#include "exporters/http/gzip.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kWorthCompressing = std::size_t{64} * 1024;

Query query_of(MHD_Connection* connection) {
  Query query;
  MHD_get_connection_values(
      connection, MHD_GET_ARGUMENT_KIND,
      [](void* all, MHD_ValueKind /*kind*/, const char* key, const char* value) {
        (*static_cast<Query*>(all))[key] = value != nullptr ? value : "";
        return MHD_YES;
      },
      &query);
  return query;
}

}  // namespace

std::string header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value != nullptr ? value : "";
}

RequestHandler::RequestHandler(const WebOptions& options, ReportStore& store,
                               SampleRequest* sample_request, const std::function<void()>& wake)
    : store_(store),
      sample_request_(sample_request),
      gate_(options),
      logins_(wake),
      slow_requests_(wake),
      searches_(wake) {}

ClientTracker::Answer RequestHandler::get(MHD_Connection* connection, const Caller& caller,
                                          const std::string& path, const WebConfig& config) {
  const Instant now = std::chrono::steady_clock::now();
  for (SlowRequests* requests : {&slow_requests_, &searches_}) {
    if (auto ready = requests->take_answer(connection)) {
      return clients_.offer("", std::move(*ready), now);
    }
  }
  Gate::Decision decision;
  if (auto checked = logins_.take_answer(connection); !checked) {
    decision = gate_.decide(caller, path, config, now);
  } else if (checked->status != MHD_HTTP_OK) {
    decision.refusal = std::move(checked);
  }
  if (decision.check) {
    logins_.begin(connection, [check = std::move(decision.check)](const auto&) { return check(); });
    return nullptr;
  }
  // A refusal takes no room from the answers that are being delivered.
  return decision.refusal ? std::make_shared<const Response>(std::move(*decision.refusal))
                          : serve(connection, path, now);
}

ClientTracker::Answer RequestHandler::serve(MHD_Connection* connection, const std::string& path,
                                            Instant now) {
  const bool may_compress = accepts_gzip(header_of(connection, "Accept-Encoding"));
  const std::string variant = (may_compress ? "gzip " : "plain ") + path;
  if (auto shared = clients_.shareable(variant, now)) {
    return shared;
  }
  if (sample_request_ != nullptr &&
      (path == "/" || path == "/pod" || path == "/metrics" || path.starts_with("/api/"))) {
    sample_request_->request(now);
  }
  const auto packed = [may_compress](Response response) {
    if (may_compress && response.body.size() >= kWorthCompressing) {
      response.body = gzip(response.body);
      response.is_gzipped = true;
    }
    return response;
  };
  if (const auto slow = store_.slow_answer(path, query_of(connection))) {
    (store_.may_take_long(path) ? searches_ : slow_requests_)
        .begin(connection,
               [slow, packed](const auto& is_awaited) { return packed(slow(is_awaited)); });
    return nullptr;
  }
  const auto fresh = [&] {
    Response response = packed(store_.answer(path, std::chrono::steady_clock::now()));
    return clients_.offer(variant, std::move(response), std::chrono::steady_clock::now());
  };
  const auto audit = path == "/metrics" ? store_.cluster_audit() : nullptr;
  if (audit && (kept_.audit.lock() != audit || kept_.variant != variant)) {
    kept_.answer = nullptr;  // frees the old text before the new one is built
    kept_ = {audit, variant, fresh()};
  }
  return audit ? kept_.answer : fresh();
}

void RequestHandler::forget(MHD_Connection* connection) {
  logins_.take_answer(connection);
  slow_requests_.take_answer(connection);
  searches_.take_answer(connection);
}

void RequestHandler::finish() {
  logins_.finish();
  searches_.finish();
  slow_requests_.finish();
}

}  // namespace cpuwarden
