#pragma once

#include <functional>
#include <string_view>

#include "agent/base/time.h"
#include "agent/kube/http/stream.h"

namespace cpuwarden {

struct ResponseHead {
  int status = 0;
  Duration retry_after{};
};

struct ResponseHandlers {
  // Returns false if no body follows, as after CONNECT.
  std::function<bool(const ResponseHead&)> head;
  std::function<void(std::string_view)> body;
};

// Reads one HTTP/1.1 response as it arrives. True if the connection can take another request.
Result<bool> read_response(Stream& stream, const ResponseHandlers& handlers);

}  // namespace cpuwarden
