#pragma once

#include <functional>
#include <vector>

#include "agent/base/time.h"
#include "agent/io/json.h"
#include "agent/kube/connection.h"
#include "agent/kube/url.h"

namespace cpuwarden {

inline constexpr int kNotFound = 404;

struct Request {
  std::string method = "GET";
  std::string path;
  std::string content_type;
  std::string body;
  std::vector<std::string> headers;  // lines
};

// One request and its answer. A failure's code is the HTTP status, if there was one.
class Api {
 public:
  virtual ~Api() = default;
  virtual Result<Document> call(const Request& request) = 0;
};

// Access to the API server for the reactor. No call waits for an answer.
class ApiQueue {
 public:
  using Task = std::function<void(Api&)>;

  virtual ~ApiQueue() = default;
  // False if too many are waiting, which never holds for an urgent one.
  virtual bool submit(Task task, bool urgent) = 0;
  // Asks for a view that is confirmed at `since` or later. Without one, its sources go into error.
  virtual void confirm(Instant since) = 0;
};

}  // namespace cpuwarden
