#include "agent/kube/http/exchange.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/kube/http/proxy.h"
#include "agent/kube/http/tls.h"

namespace cpuwarden {
namespace {

struct Route {
  const Connection& connection;
  const Url& server;
  const std::optional<Url>& proxy;
};

// While it lives, a request to stop ends any call on the stream. It has a descriptor of its own,
// since a failed handshake closes the stream's.
class StopGuard {
 public:
  StopGuard(const Stream& stream, const std::stop_token& stop)
      : socket_(fcntl(stream.socket(), F_DUPFD_CLOEXEC, 0)),
        callback_(stop, [this] { shutdown(socket_.get(), SHUT_RDWR); }) {}

 private:
  UniqueFd socket_;
  std::stop_callback<std::function<void()>> callback_;
};

Result<std::string> value_of(const Secret& secret) {
  return secret.file.empty() ? secret.data : read_file(secret.file, kMebibyte);
}

// A token is sent only over TLS or loopback.
Result<std::string> authorization(const Route& route) {
  const Secret& secret = route.connection.token;
  if (secret.empty() || (route.server.scheme != "https" && !route.server.is_loopback())) {
    return route.server.user.empty() ? "" : route.server.basic_credentials();
  }
  const auto token = value_of(secret);
  if (!token || words(*token).size() != 1) {
    return token ? fail("the token is empty or has white space in it") : token;
  }
  return fmt::format("Bearer {}", trim(*token));
}

Result<std::string> format_request(const Request& request, const Route& route) {
  auto login = authorization(route);
  if (!login) {
    return login;
  }
  const bool is_forwarded = route.proxy && forwards_requests(*route.proxy, route.server);
  const std::string authority = route.server.authority();
  std::string_view host = authority;
  strip_suffix(host, route.server.scheme == "https" ? ":443" : ":80");
  std::string text = fmt::format(
      "{} {}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: cpuwarden/{}\r\nAccept: application/json\r\n",
      request.method, is_forwarded ? "http://" + authority : "", route.server.path, host,
      version());
  if (is_forwarded) {
    text += proxy_login_header(*route.proxy);
  }
  if (!login->empty()) {
    text += fmt::format("Authorization: {}\r\n", *login);
  }
  text += route.connection.impersonation;
  if (!request.body.empty()) {
    text += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.content_type,
                        request.body.size());
  }
  return text + "\r\n" + request.body;
}

Result<StreamPtr> start_server_tls(StreamPtr stream, const Route& route) {
  const Connection& connection = route.connection;
  TlsOptions options{.server_name = connection.tls_server_name.empty() ? route.server.host
                                                                       : connection.tls_server_name,
                     .skip_verification = connection.skip_verification};
  for (const auto& [secret, pem] : {std::pair{&connection.authority, &options.authority},
                                    {&connection.certificate, &options.certificate},
                                    {&connection.key, &options.key}}) {
    auto value = value_of(*secret);
    if (!value || (value->empty() && !secret->empty())) {
      return value ? fail("{} is empty", secret->file) : propagate(value);
    }
    *pem = std::move(*value);
  }
  return start_tls(std::move(stream), options);
}

Result<StreamPtr> open_stream(const Route& route, const std::stop_token& stop) {
  const std::optional<Url>& proxy = route.proxy;
  auto stream = connect_tcp(proxy.value_or(route.server), stop);
  if (!stream) {
    return stream;
  }
  const StopGuard guard(**stream, stop);
  if (proxy && proxy->scheme == "https") {
    stream = start_tls(std::move(*stream), {.server_name = proxy->host});
  }
  if (stream && proxy && !forwards_requests(*proxy, route.server)) {
    if (const Status opened = open_tunnel(**stream, *proxy, route.server); !opened) {
      return propagate(opened);
    }
  }
  return stream && route.server.scheme == "https" ? start_server_tls(std::move(*stream), route)
                                                  : std::move(stream);
}

// Closes the stream unless it can take another request.
Status converse(std::string_view request, const ResponseHandlers& handlers, StreamPtr& stream,
                const std::stop_token& stop) {
  const StopGuard guard(*stream, stop);
  const Status sent = stream->write(request);
  const auto stays_open = sent ? read_response(*stream, handlers) : propagate(sent);
  if (!stays_open.value_or(false)) {
    stream.reset();
  }
  return stays_open ? Status{} : propagate(stays_open);
}

}  // namespace

Status send_request(const Connection& connection, const Request& request,
                    const ResponseHandlers& handlers, StreamPtr& stream,
                    const std::stop_token& stop) {
  const auto server = Url::parse(connection.server + request.path);
  if (!server) {
    return fail("the server {} is not a URL", excerpt(connection.server));
  }
  const auto proxy = proxy_for(*server, connection.proxy);
  if (!proxy) {
    return propagate(proxy);
  }
  const Route route{connection, *server, *proxy};
  const auto text = format_request(request, route);
  if (!text) {
    return propagate(text);
  }
  bool has_answer = false;
  const auto note_head = [&](const ResponseHead& head) {
    has_answer = true;
    return handlers.head(head);
  };
  const ResponseHandlers noting{note_head, handlers.body};
  Status status = stream ? converse(*text, noting, stream, stop) : Status{};
  // The server may have closed an idle connection just as it was used again.
  if (!has_answer && !stop.stop_requested()) {
    auto opened = open_stream(route, stop);
    stream = opened ? std::move(*opened) : nullptr;
    status = opened ? converse(*text, noting, stream, stop) : propagate(opened);
  }
  return status ? status : fail("cannot talk to {}: {}", connection.server, status.error().message);
}

}  // namespace cpuwarden
