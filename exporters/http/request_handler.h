#pragma once

#include <functional>
#include <memory>
#include <string>

#include "exporters/http/client_tracker.h"
#include "exporters/http/gate.h"
#include "exporters/http/sample_request.h"
#include "exporters/http/slow_requests.h"

namespace cpuwarden {

// Takes a request through the gate to its route. The server's thread makes every call.
class RequestHandler {
 public:
  // Other threads call `wake` when the server has a request to take up again.
  RequestHandler(const WebOptions& options, ReportStore& store, SampleRequest* sample_request,
                 const std::function<void()>& wake);

  // Null while another thread checks the credentials, or works out the answer.
  ClientTracker::Answer get(MHD_Connection* connection, const Caller& caller,
                            const std::string& path, const WebConfig& config);
  // Drops what was worked out for a client that has left.
  void forget(MHD_Connection* connection);
  // The server can't stop while a request is held back.
  void finish();
  ClientTracker& clients() { return clients_; }

 private:
  ClientTracker::Answer serve(MHD_Connection* connection, const std::string& path, Instant now);

  ReportStore& store_;
  SampleRequest* sample_request_;
  ClientTracker clients_;
  Gate gate_;
  SlowRequests logins_;
  SlowRequests slow_requests_;
  SlowRequests searches_;
  // A cluster's scrape is large, and changes only with an audit.
  struct KeptScrape {
    std::weak_ptr<const Audit> audit;
    std::string variant;
    ClientTracker::Answer answer;
  } kept_;
};

// Empty if the request has no such header.
std::string header_of(MHD_Connection* connection, const char* name);

}  // namespace cpuwarden
