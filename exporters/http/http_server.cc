#include "exporters/http/http_server.h"

#include <microhttpd.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "agent/io/affinity.h"
#include "exporters/http/listener.h"
#include "exporters/http/request_handler.h"

namespace cpuwarden {
namespace {

// A disconnected client counts until the server's next round, so there is room to spare.
constexpr unsigned kMostConnections = ClientTracker::kMostClients + 64;
constexpr unsigned kIdleSeconds = 90;  // keeps a scraper's connection between scrapes
constexpr std::size_t kRequestBytes = 16384;

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

gnutls_session_int* session_of(MHD_Connection* connection) {
  return static_cast<gnutls_session_int*>(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
}

// The response must outlive its delivery.
MHD_Result queue_response(MHD_Connection* connection, const Response& response,
                          std::map<std::string, std::string> headers) {
  MHD_Response* reply = MHD_create_response_from_buffer(
      response.body.size(), const_cast<char*>(response.body.data()), MHD_RESPMEM_PERSISTENT);
  if (reply == nullptr) {
    return MHD_NO;
  }
  headers.insert({{"Content-Type", response.content_type},
                  {"X-Content-Type-Options", "nosniff"},
                  {"Vary", "Accept-Encoding"},
                  {"Allow", "GET, HEAD"}});
  if (response.is_gzipped) {
    headers["Content-Encoding"] = "gzip";
  }
  if (response.challenge != nullptr) {
    headers["WWW-Authenticate"] = fmt::format(R"({} realm="cpuwarden")", response.challenge);
  }
  for (const auto& [name, value] : headers) {
    MHD_add_response_header(reply, name.c_str(), value.c_str());
  }
  const MHD_Result queued = MHD_queue_response(connection, response.status, reply);
  MHD_destroy_response(reply);
  return queued;
}

void add_to(fd_set& set, int fd) { FD_SET(fd, &set); }
bool is_in(const fd_set& set, int fd) { return FD_ISSET(fd, &set); }

}  // namespace

// libmicrohttpd has a daemon for either TLS or plain HTTP, so this loop accepts each client itself,
// and runs one of each.
class HttpServer::Loop {
 public:
  Loop(const WebOptions& options, WebConfigWatch config, Listener listener, ReportStore& store,
       SampleRequest* sample_request)
      : config_(std::move(config)),
        listener_(std::move(listener)),
        handler_(options, store, sample_request, [this] { wake(); }) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    thread_ = {};
    handler_.finish();
    for (MHD_Daemon* daemon : daemons_) {
      MHD_stop_daemon(daemon);
    }
  }

  Status start() {
    daemons_ = {start_daemon(MHD_NO_FLAG), start_daemon(MHD_USE_TLS)};
    if (std::ranges::count(daemons_, nullptr) > 0 || !woken_) {
      return system_failure("start", "the HTTP server");
    }
    thread_ = std::jthread([this](const std::stop_token& stop) {
      yield_to_the_reactor();
      for (const std::stop_callback on_stop(stop, [this] { wake(); }); !stop.stop_requested();) {
        run_one_round();
      }
    });
    return {};
  }

 private:
  struct Client {
    std::string address;
    bool is_local = false;
    std::shared_ptr<const ServerTls> tls;  // as it was at the handshake
  };

  void wake() const { eventfd_write(woken_.get(), 1); }

  // The library wants some source of certificates, but each session is given its own.
  MHD_Daemon* start_daemon(unsigned flags) {
    int (*const no_certificate)() = [] { return -1; };
    // clang-format off
    return MHD_start_daemon(
        flags | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, answer, this,
        MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
        MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, kRequestBytes,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, this,
        MHD_OPTION_NOTIFY_COMPLETED, note_end_of_request, this,
        MHD_OPTION_HTTPS_CERT_CALLBACK, no_certificate,
        MHD_OPTION_END);
    // clang-format on
  }

  void run_one_round() {
    fd_set reads{};
    fd_set writes{};
    fd_set errors{};
    int highest = std::max(woken_.get(), listener_.fd());
    add_to(reads, woken_.get());
    const bool is_accepting = std::chrono::steady_clock::now() >= accept_from_;
    if (is_accepting && clients_.size() < kMostConnections) {
      add_to(reads, listener_.fd());
    }
    MHD_UNSIGNED_LONG_LONG wait_ms = is_accepting ? 3'600'000 : 100;
    for (MHD_Daemon* daemon : daemons_) {
      MHD_get_fdset(daemon, &reads, &writes, &errors, &highest);
      if (MHD_UNSIGNED_LONG_LONG own = 0; MHD_get_timeout(daemon, &own) == MHD_YES) {
        wait_ms = std::min(wait_ms, own);
      }
    }
    timeval wait{static_cast<time_t>(wait_ms / 1000), static_cast<long>(wait_ms % 1000 * 1000)};
    if (select(highest + 1, &reads, &writes, &errors, &wait) < 0) {
      return;
    }
    if (eventfd_t count = 0; is_in(reads, woken_.get())) {
      eventfd_read(woken_.get(), &count);
    }
    for (MHD_Daemon* daemon : daemons_) {
      MHD_run_from_select(daemon, &reads, &writes, &errors);
    }
    if (is_in(reads, listener_.fd())) {
      accept_client();
    }
  }

  void accept_client() {
    const Instant now = std::chrono::steady_clock::now();
    const auto accepted = listener_.accept();
    if (!accepted) {
      // Without a free descriptor the listener stays ready, and the loop would spin.
      accept_from_ = accepted.error().code == EAGAIN ? now : now + 100ms;
      return;
    }
    const auto& tls = config_.current(now).tls;
    const bool uses_tls = tls && accepted->speaks_tls.value_or(!accepted->is_local());
    arriving_ = {accepted->address, accepted->is_local(), uses_tls ? tls : nullptr};
    MHD_add_connection(daemons_.at(uses_tls ? 1 : 0), accepted->socket,
                       reinterpret_cast<const sockaddr*>(&accepted->peer), accepted->peer_size);
  }

  static void note_connection(void* context, MHD_Connection* connection, void** /*unused*/,
                              MHD_ConnectionNotificationCode what) {
    Loop& loop = *static_cast<Loop*>(context);
    if (what != MHD_CONNECTION_NOTIFY_STARTED) {
      loop.handler_.clients().leave(socket_of(connection));
      loop.clients_.erase(connection);
      return;
    }
    if (const Client& client = loop.clients_[connection] = std::move(loop.arriving_); client.tls) {
      client.tls->configure(session_of(connection));
    }
    loop.handler_.clients().arrive(socket_of(connection));
  }

  static void note_end_of_request(void* context, MHD_Connection* connection, void** /*request*/,
                                  MHD_RequestTerminationCode /*how*/) {
    RequestHandler& handler = static_cast<Loop*>(context)->handler_;
    handler.forget(connection);
    handler.clients().finish(socket_of(connection));
  }

  Caller caller_of(MHD_Connection* connection) const {
    const Client& client = clients_.at(connection);
    return {
        .address = client.address,
        .is_local = client.is_local,
        .is_encrypted = client.tls != nullptr,
        .has_verified_certificate = client.tls && client.tls->has_verified(session_of(connection)),
        .authorization = header_of(connection, "Authorization"),
        .agent_token = header_of(connection, kAgentTokenHeader)};
  }

  // NOLINTBEGIN(readability-non-const-parameter): the library fixes this signature
  static MHD_Result answer(void* context, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* /*upload*/,
                           std::size_t* upload_size, void** request) {
    // NOLINTEND(readability-non-const-parameter)
    const std::string_view verb = method;
    const bool reads = verb == "GET" || verb == "HEAD";
    if (reads && *request == nullptr) {  // answering before the request's end forbids keep-alive
      *request = context;
      return MHD_YES;
    }
    if (*upload_size != 0) {
      return MHD_NO;
    }
    // Under a flood of requests this thread would keep its CPU from a correction until the next
    // tick.
    std::this_thread::yield();
    Loop& loop = *static_cast<Loop*>(context);
    const WebConfig& config = loop.config_.current(std::chrono::steady_clock::now());
    const auto response =
        reads ? loop.handler_.get(connection, loop.caller_of(connection), path, config)
              : std::make_shared<const Response>(
                    Response{.status = 405, .body = "only GET and HEAD are served\n"});
    if (!response) {
      return MHD_YES;
    }
    loop.handler_.clients().deliver(socket_of(connection), response);
    return queue_response(connection, *response, config.headers);
  }

  WebConfigWatch config_;
  Listener listener_;
  UniqueFd woken_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  RequestHandler handler_;
  std::array<MHD_Daemon*, 2> daemons_{};  // plain, and TLS
  Client arriving_;
  std::map<MHD_Connection*, Client> clients_;
  Instant accept_from_;
  std::jthread thread_;
};

Result<HttpServer> HttpServer::start(const WebOptions& options, ReportStore& store,
                                     SampleRequest* sample_request) {
  auto config = WebConfigWatch::start(options);
  auto listener = config ? Listener::open(options.listen) : propagate(config);
  if (!listener) {
    return propagate(listener);
  }
  HttpServer server;
  server.port_ = listener->port();
  server.loop_ = std::make_shared<Loop>(options, std::move(*config), std::move(*listener), store,
                                        sample_request);
  const Status started = server.loop_->start();
  return started ? Result<HttpServer>(std::move(server)) : propagate(started);
}

}  // namespace cpuwarden
