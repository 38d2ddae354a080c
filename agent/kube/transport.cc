#include "agent/kube/transport.h"

#include <curl/curl.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/io/file.h"
#include "agent/kube/proxy.h"
#include "agent/kube/tls.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostBodyBytes = 128 * kMebibyte;
constexpr Duration kMostRetryAfter = 1min;
constexpr long kHttpPort = 80;

std::size_t keep_bytes(char* data, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > kMostBodyBytes) {
    return 0;
  }
  text.append(data, size);
  return size;
}

void add_header(curl_slist*& headers, const std::string& line) {
  headers = curl_slist_append(headers, line.c_str());
}

std::string_view remedy_for(int status) {
  if (status == 401) {
    return "; check the token or the client certificate";
  }
  return status == 403 ? "; grant it in the agent's ClusterRole" : "";
}

}  // namespace

Transfer::~Transfer() {
  curl_multi_remove_handle(multi_, easy_);
  curl_easy_cleanup(easy_);
  curl_slist_free_all(headers_);
  curl_slist_free_all(routes_);
}

int Transfer::status() const {
  long code = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::optional<Error> Transfer::failure() const {
  const int code = status();
  if (code >= 300) {
    const auto answer = Document::parse(body_);
    const std::string said = answer ? (*answer)["message"].text() : std::string(trim(body_));
    return Error{fmt::format("the API server answered {}: {}{}", code,
                             valid_utf8(said.substr(0, 300)), remedy_for(code)),
                 code};
  }
  return broken_because_.empty() ? std::nullopt : std::optional(Error{broken_because_});
}

Duration Transfer::retry_after() const {
  curl_off_t seconds = 0;
  curl_easy_getinfo(easy_, CURLINFO_RETRY_AFTER, &seconds);
  return std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, kMostRetryAfter / 1s));
}

Transport::Transport(Connection connection)
    : connection_(std::move(connection)), multi_(curl_multi_init()) {}

Transport::~Transport() { curl_multi_cleanup(multi_); }

Status Transport::set_route(Transfer& transfer, const Url& server, const std::string& path) const {
  const auto proxy = proxy_for(server, connection_.proxy);
  if (!proxy) {
    return propagate(proxy);
  }
  curl_easy_setopt(transfer.easy_, CURLOPT_PROXY, proxy->c_str());
  curl_easy_setopt(transfer.easy_, CURLOPT_NOPROXY, "");
  if (proxy->starts_with("http:")) {
    curl_easy_setopt(transfer.easy_, CURLOPT_PROXYPORT, kHttpPort);
  }
  std::string url = connection_.server + path;
  if (!connection_.tls_server_name.empty() && server.scheme == "https") {
    url = replace_host(url, connection_.tls_server_name);  // the name to verify, at the same host
    transfer.routes_ = curl_slist_append(nullptr, fmt::format("::{}:", server.host).c_str());
    curl_easy_setopt(transfer.easy_, CURLOPT_CONNECT_TO, transfer.routes_);
    add_header(transfer.headers_, fmt::format("Host: {}:{}", server.host, server.port));
  }
  curl_easy_setopt(transfer.easy_, CURLOPT_URL, url.c_str());
  curl_easy_setopt(transfer.easy_, CURLOPT_PATH_AS_IS, 1L);
  return {};
}

Status Transport::set_headers(Transfer& transfer, const Url& server, const Request& request) const {
  // A token is sent only over TLS or loopback.
  if (!connection_.token.empty() && (server.scheme == "https" || is_loopback(server))) {
    const auto token = connection_.token.read();
    if (!token || words(*token).size() != 1) {
      return token ? fail("the token is empty or has white space in it") : propagate(token);
    }
    add_header(transfer.headers_, fmt::format("Authorization: Bearer {}", trim(*token)));
  }
  for (const std::string& header : connection_.impersonation) {
    add_header(transfer.headers_, header);
  }
  for (const std::string& header : request.headers) {
    add_header(transfer.headers_, header);
  }
  add_header(transfer.headers_, "Accept: application/json");
  if (!request.body.empty()) {
    add_header(transfer.headers_, "Content-Type: " + request.content_type);
    add_header(transfer.headers_, "Expect:");  // libcurl would first ask, and wait
    curl_easy_setopt(transfer.easy_, CURLOPT_COPYPOSTFIELDS, request.body.c_str());
  }
  return {};
}

Status Transport::prepare(Transfer& transfer, const Request& request) const {
  const auto server = Url::parse(connection_.server + request.path);
  if (!server || (server->scheme != "https" && server->scheme != "http")) {
    return fail("the server {} is not a URL", excerpt(connection_.server));
  }
  Status status = set_route(transfer, *server, request.path);
  status = status ? set_headers(transfer, *server, request) : status;
  return status ? set_tls_options(transfer.easy_, connection_) : status;
}

std::unique_ptr<Transfer> Transport::start(const Request& request) {
  std::unique_ptr<Transfer> transfer(new Transfer);
  CURL* easy = transfer->easy_ = curl_easy_init();
  transfer->multi_ = multi_;
  if (const Status prepared = prepare(*transfer, request); !prepared) {
    transfer->broken_because_ = prepared.error().message;
    transfer->done_ = true;
    return transfer;
  }
  transfer->error_text_.resize(CURL_ERROR_SIZE);
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers_);
  curl_easy_setopt(easy, CURLOPT_USERAGENT, fmt::format("cpuwarden/{}", version()).c_str());
  // A connection for each watch, so that giving up a stalled one also gives up its socket.
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);  // don't wait for a hung name lookup
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_bytes);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer->body_);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error_text_.data());
  curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer.get());
  curl_multi_add_handle(multi_, easy);
  return transfer;
}

void Transport::pump(Duration limit) {
  curl_multi_poll(multi_, nullptr, 0, static_cast<int>(limit / 1ms), nullptr);
  int count = 0;
  curl_multi_perform(multi_, &count);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    void* owner = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
    auto& transfer = *static_cast<Transfer*>(owner);
    transfer.done_ = true;
    if (const CURLcode code = message->data.result; code == CURLE_WRITE_ERROR) {
      transfer.broken_because_ =
          fmt::format("an answer is over the limit of {} MiB", kMostBodyBytes / kMebibyte);
    } else if (code != CURLE_OK) {
      const char* detail = transfer.error_text_.c_str();
      transfer.broken_because_ =
          fmt::format("cannot talk to {}: {}{}", connection_.server,
                      *detail != 0 ? detail : curl_easy_strerror(code),
                      code == CURLE_PEER_FAILED_VERIFICATION
                          ? ". Check certificate-authority and tls-server-name"
                          : "");
    }
  }
}

void Transport::wake() { curl_multi_wakeup(multi_); }

}  // namespace cpuwarden
