#include "exporters/http/slow_requests.h"

#include <microhttpd.h>

namespace cpuwarden {

void SlowRequests::begin(MHD_Connection* connection, std::function<Response()> answer) {
  const auto response = answers_[connection] = std::make_shared<Response>(
      refuse(RouteError::kBusy, "too many questions at once; try again in a moment"));
  MHD_suspend_connection(connection);
  const bool is_posted = thread_.post([this, connection, response, answer = std::move(answer)] {
    *response = answer();
    MHD_resume_connection(connection);
    wake_();
  });
  if (!is_posted) {
    MHD_resume_connection(connection);
    wake_();
  }
}

std::optional<Response> SlowRequests::take_answer(MHD_Connection* connection) {
  const auto answer = answers_.extract(connection);
  return answer ? std::optional(std::move(*answer.mapped())) : std::nullopt;
}

}  // namespace cpuwarden
