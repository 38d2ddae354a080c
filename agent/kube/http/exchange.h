#pragma once

#include <stop_token>
#include <string>

#include "agent/kube/connection.h"
#include "agent/kube/http/response.h"

namespace cpuwarden {

struct Request {
  std::string method = "GET";
  std::string path;
  std::string content_type;
  std::string body;
};

// Sends one request, and blocks until its answer has ended or `stop` is requested. It uses `stream`
// if that is open, and leaves a connection there that can be used again.
Status send_request(const Connection& connection, const Request& request,
                    const ResponseHandlers& handlers, StreamPtr& stream,
                    const std::stop_token& stop);

}  // namespace cpuwarden
