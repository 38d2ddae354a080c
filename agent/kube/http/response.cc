#include "agent/kube/http/response.h"

#include <http_parser.h>
#include <strings.h>

#include <array>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// The parser hands over names and values in as many parts as they arrived in.
struct ResponseState {
  const ResponseHandlers& handlers;
  std::string header_name;
  bool has_header_value = false;
  std::string retry_after;
  bool is_complete = false;
  bool keeps_alive = false;
};

ResponseState& state_of(http_parser* parser) { return *static_cast<ResponseState*>(parser->data); }

bool is_interim(const http_parser* parser) { return parser->status_code < 200; }

int on_header_name(http_parser* parser, const char* text, std::size_t size) {
  ResponseState& state = state_of(parser);
  if (std::exchange(state.has_header_value, false)) {
    state.header_name.clear();
  }
  state.header_name.append(text, size);
  return 0;
}

int on_header_value(http_parser* parser, const char* text, std::size_t size) {
  ResponseState& state = state_of(parser);
  state.has_header_value = true;
  if (strcasecmp(state.header_name.c_str(), "Retry-After") == 0) {
    state.retry_after.append(text, size);
  }
  return 0;
}

int on_head(http_parser* parser) {
  const ResponseState& state = state_of(parser);
  const std::chrono::seconds wait(parse_number<std::uint32_t>(trim(state.retry_after)).value_or(0));
  const bool has_body =
      is_interim(parser) || state.handlers.head({static_cast<int>(parser->status_code), wait});
  return has_body ? 0 : 1;
}

int on_body(http_parser* parser, const char* text, std::size_t size) {
  state_of(parser).handlers.body({text, size});
  return 0;
}

int on_end(http_parser* parser) {
  state_of(parser).is_complete = !is_interim(parser);
  state_of(parser).keeps_alive = http_should_keep_alive(parser) != 0;
  return 0;
}

}  // namespace

Result<bool> read_response(Stream& stream, const ResponseHandlers& handlers) {
  const http_parser_settings settings{.on_header_field = on_header_name,
                                      .on_header_value = on_header_value,
                                      .on_headers_complete = on_head,
                                      .on_body = on_body,
                                      .on_message_complete = on_end};
  ResponseState state{handlers};
  http_parser parser{};
  http_parser_init(&parser, HTTP_RESPONSE);
  parser.data = &state;
  std::array<char, 16384> buffer{};
  while (!state.is_complete) {
    const auto size = stream.read(buffer);
    if (!size) {
      return propagate(size);
    }
    http_parser_execute(&parser, &settings, buffer.data(), *size);
    if (!state.is_complete && *size == 0) {
      return fail("the connection was closed before the answer was whole");
    }
    if (!state.is_complete && parser.http_errno != HPE_OK) {
      return fail("the answer is not HTTP");
    }
  }
  return state.keeps_alive && parser.http_errno == HPE_OK;
}

}  // namespace cpuwarden
