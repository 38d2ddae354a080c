#include "agent/kube/grpc.h"

#include <curl/curl.h>

#include <memory>

#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// Before each message stands a byte that says whether it is compressed, and four for its length.
constexpr std::size_t kFrameHead = 5;

std::size_t keep_reply(char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  std::string& kept = *static_cast<std::string*>(reply);
  return kept.append(bytes, size).size() <= kFileLimit ? size : 0;
}

}  // namespace

// A call that fails has its status in the trailers, and no message.
Result<std::string> call_grpc(const std::string& socket, std::string_view method,
                              std::string_view request, Duration timeout) {
  std::string frame(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) {
    frame += static_cast<char>(request.size() >> shift);
  }
  frame += request;
  const std::unique_ptr<CURL, void (*)(CURL*)> call(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/grpc"),
                        "TE: trailers"),
      curl_slist_free_all);
  std::string reply;
  curl_easy_setopt(call.get(), CURLOPT_URL, fmt::format("http://localhost/{}", method).c_str());
  curl_easy_setopt(call.get(), CURLOPT_UNIX_SOCKET_PATH, socket.c_str());
  curl_easy_setopt(call.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(call.get(), CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  curl_easy_setopt(call.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(call.get(), CURLOPT_POSTFIELDS, frame.data());
  curl_easy_setopt(call.get(), CURLOPT_POSTFIELDSIZE, static_cast<long>(frame.size()));
  curl_easy_setopt(call.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(timeout / 1ms));
  curl_easy_setopt(call.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(call.get(), CURLOPT_WRITEFUNCTION, keep_reply);
  curl_easy_setopt(call.get(), CURLOPT_WRITEDATA, &reply);
  if (const CURLcode code = curl_easy_perform(call.get()); code != CURLE_OK) {
    return fail("{}: {}", socket, curl_easy_strerror(code));
  }
  return reply.size() >= kFrameHead ? Result<std::string>(reply.substr(kFrameHead))
                                    : fail("{} refused {}", socket, method);
}

}  // namespace cpuwarden
