#include "agent/kube/transport.h"

#include <curl/curl.h>
#include <fcntl.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/io/file.h"
#include "agent/io/json.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostBodyBytes = 128 * kMebibyte;
constexpr Duration kMostRetryAfter = 1min;

std::size_t keep_bytes(char* data, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > kMostBodyBytes) {
    return 0;
  }
  text.append(data, size);
  return size;
}

std::string part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  std::string value = curl_url_get(url, part, &text, flags) == CURLUE_OK ? text : "";
  curl_free(text);
  return value;
}

void set_secret(CURL* easy, const Secret& secret, CURLoption as_file, CURLoption as_blob) {
  if (!secret.file.empty()) {
    curl_easy_setopt(easy, as_file, secret.file.c_str());
  } else if (!secret.data.empty()) {
    std::string data = secret.data;
    curl_blob blob{.data = data.data(), .len = data.size(), .flags = CURL_BLOB_COPY};
    curl_easy_setopt(easy, as_blob, &blob);
  }
}

std::string_view remedy_for(int status) {
  if (status == 401) {
    return "; check the token or the client certificate";
  }
  return status == 403 ? "; grant it in the agent's ClusterRole" : "";
}

}  // namespace

std::string url_encode(std::string_view text) {
  char* escaped =
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size()));
  std::string encoded = escaped != nullptr ? escaped : "";
  curl_free(escaped);
  return encoded;
}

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

// Sets the URL, and the token where it is safe to send.
Status Transport::set_url_and_token(Transfer& transfer, const std::string& path) const {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, (connection_.server + path).c_str(), 0) != CURLUE_OK) {
    return fail("the server {} is not a URL", excerpt(connection_.server));
  }
  const std::string host = part_of(url.get(), CURLUPART_HOST);
  const bool loopback = host == "localhost" || host == "127.0.0.1" || host == "[::1]";
  if (!connection_.proxy.empty() || loopback) {
    curl_easy_setopt(transfer.easy_, CURLOPT_PROXY, connection_.proxy.c_str());
  }
  if (!connection_.tls_server_name.empty()) {  // ask for that name, at this host
    curl_url_set(url.get(), CURLUPART_HOST, connection_.tls_server_name.c_str(), 0);
    transfer.routes_ = curl_slist_append(nullptr, fmt::format("::{}:", host).c_str());
    curl_easy_setopt(transfer.easy_, CURLOPT_CONNECT_TO, transfer.routes_);
  }
  curl_easy_setopt(transfer.easy_, CURLOPT_URL, part_of(url.get(), CURLUPART_URL).c_str());

  for (const Secret* pem : {&connection_.authority, &connection_.certificate, &connection_.key}) {
    // libcurl would wait for ever on a pipe.
    if (const auto opened = pem->file.empty() ? UniqueFd() : open_file(pem->file, O_RDONLY);
        !opened) {
      return propagate(opened);
    }
  }
  const Secret& secret = connection_.token;
  if (secret.empty() || (!connection_.server.starts_with("https://") && !loopback)) {
    return {};
  }
  const auto token = secret.file.empty() ? secret.data : read_value(secret.file);
  if (!token || words(*token).size() != 1) {
    return fail("{}",
                token ? "the token is empty or has white space in it" : token.error().message);
  }
  transfer.headers_ = curl_slist_append(
      transfer.headers_, fmt::format("Authorization: Bearer {}", trim(*token)).c_str());
  return {};
}

void Transport::set_tls_options(const Transfer& transfer) const {
  CURL* easy = transfer.easy_;
  curl_easy_setopt(easy, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  if (connection_.skip_verification) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!connection_.authority.empty()) {  // then trust no other
    curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  }
  set_secret(easy, connection_.authority, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  set_secret(easy, connection_.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
  set_secret(easy, connection_.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
}

std::unique_ptr<Transfer> Transport::start(const Request& request) {
  std::unique_ptr<Transfer> transfer(new Transfer);
  CURL* easy = transfer->easy_ = curl_easy_init();
  transfer->multi_ = multi_;
  if (const Status addressed = set_url_and_token(*transfer, request.path); !addressed) {
    transfer->broken_because_ = addressed.error().message;
    transfer->done_ = true;
    return transfer;
  }
  set_tls_options(*transfer);
  transfer->headers_ = curl_slist_append(transfer->headers_, "Accept: application/json");
  if (!request.body.empty()) {
    transfer->headers_ =
        curl_slist_append(transfer->headers_, ("Content-Type: " + request.content_type).c_str());
    curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request.body.c_str());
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
      transfer.broken_because_ = fmt::format("cannot talk to {}: {}", connection_.server,
                                             *detail != 0 ? detail : curl_easy_strerror(code));
    }
  }
}

void Transport::wake() { curl_multi_wakeup(multi_); }

}  // namespace cpuwarden
