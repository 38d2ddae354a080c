#include "agent/kube/url.h"

#include <curl/curl.h>

#include <memory>

namespace cpuwarden {
namespace {

using UrlHandle = std::unique_ptr<CURLU, void (*)(CURLU*)>;

std::string take_text(char* text) {
  std::string value = text != nullptr ? text : "";
  curl_free(text);
  return value;
}

std::string part_of(const UrlHandle& url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, flags);
  return take_text(text);
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text) {
  const UrlHandle url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  return Url{part_of(url, CURLUPART_SCHEME), part_of(url, CURLUPART_HOST),
             part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

std::string replace_host(const std::string& url, const std::string& host) {
  const UrlHandle parsed(curl_url(), curl_url_cleanup);
  curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  curl_url_set(parsed.get(), CURLUPART_HOST, (host.contains(':') ? "[" + host + "]" : host).c_str(),
               0);
  return part_of(parsed, CURLUPART_URL);
}

std::string url_encode(std::string_view text) {
  return take_text(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())));
}

}  // namespace cpuwarden
