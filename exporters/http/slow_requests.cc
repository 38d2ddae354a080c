#include "exporters/http/slow_requests.h"

#include <microhttpd.h>
#include <poll.h>

namespace cpuwarden {

void SlowRequests::begin(MHD_Connection* connection, SlowAnswer answer) {
  const auto response = answers_[connection] = std::make_shared<Response>(
      refuse(RouteError::kBusy, "too many questions at once; try again in a moment"));
  MHD_suspend_connection(connection);
  const int socket =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
  const bool is_posted =
      thread_.post([this, connection, socket, response, answer = std::move(answer)] {
        // Some clients close their sending side and still read, so a quick answer is always
        // finished.
        const Instant patient_until = std::chrono::steady_clock::now() + 100ms;
        bool is_given_up = false;
        Response answered = answer([&] {
          pollfd left{.fd = socket, .events = POLLRDHUP};
          is_given_up = is_given_up || is_finishing_ ||
                        (std::chrono::steady_clock::now() > patient_until && poll(&left, 1, 0) > 0);
          return !is_given_up;
        });
        *response = is_given_up ? refuse(RouteError::kBusy, "the search was given up; ask again")
                                : std::move(answered);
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
