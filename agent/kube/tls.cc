#include "agent/kube/tls.h"

#include <curl/curl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <memory>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// The bundled libcurl knows only Debian's path, and the plugin runs on any distribution.
constexpr auto kSystemBundles = std::to_array<const char*>(
    {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
     "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cacert.pem",
     "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem"});

void trust_the_system(CURL* easy, CURLoption bundle_option, CURLoption folder_option) {
  std::string bundle = environment("SSL_CERT_FILE");
  for (const char* path : kSystemBundles) {
    bundle = bundle.empty() && exists(path) ? path : bundle;
  }
  curl_easy_setopt(easy, bundle_option, bundle.empty() ? nullptr : bundle.c_str());
  if (const std::string folder = environment("SSL_CERT_DIR"); !folder.empty()) {
    curl_easy_setopt(easy, folder_option, folder.c_str());
  }
}

// Without a subject alternative name libcurl would compare the common name, which kubectl refuses.
int require_alternative_name(int is_valid, X509_STORE_CTX* chain) {
  if (is_valid == 0 || X509_STORE_CTX_get_error_depth(chain) > 0) {
    return is_valid;
  }
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(X509_STORE_CTX_get_current_cert(chain),
                                                   NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    if (const int type = sk_GENERAL_NAME_value(names.get(), i)->type;
        type == GEN_DNS || type == GEN_IPADD) {
      return 1;
    }
  }
  X509_STORE_CTX_set_error(chain, X509_V_ERR_HOSTNAME_MISMATCH);
  return 0;
}

CURLcode verify_strictly(CURL* /*easy*/, void* context, void* /*unused*/) {
  SSL_CTX_set_verify(static_cast<SSL_CTX*>(context), SSL_VERIFY_PEER, require_alternative_name);
  return CURLE_OK;
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

Status set_tls_options(void* easy, const Connection& connection) {
  curl_easy_setopt(easy, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");  // OpenSSL would ask on the terminal
  trust_the_system(easy, CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH);
  if (connection.skip_verification) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  } else {
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, verify_strictly);
  }
  if (connection.authority.empty() && !connection.skip_verification) {
    trust_the_system(easy, CURLOPT_CAINFO, CURLOPT_CAPATH);
  } else {
    curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  }
  for (const auto& [secret, option] : {std::pair{&connection.authority, CURLOPT_CAINFO_BLOB},
                                       {&connection.certificate, CURLOPT_SSLCERT_BLOB},
                                       {&connection.key, CURLOPT_SSLKEY_BLOB}}) {
    auto pem = secret->read();
    if (!pem || (pem->empty() && !secret->empty())) {
      return pem ? fail("{} is empty", secret->file) : propagate(pem);
    }
    curl_blob blob{.data = pem->data(), .len = pem->size(), .flags = CURL_BLOB_COPY};
    curl_easy_setopt(easy, option, pem->empty() ? nullptr : &blob);
  }
  return {};
}

std::string encode_base64(std::string_view bytes) {
  std::string text((2 * bytes.size()) + 5, 0);
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes_of(bytes),
                              static_cast<int>(bytes.size())));
  return text;
}

Result<std::string> decode_base64(std::string_view text) {
  const std::string letters = join(words(text), "");
  std::string bytes(letters.size(), 0);
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   bytes_of(letters), static_cast<int>(letters.size()));
  const auto padding = std::ranges::count(letters, '=');  // decoded as zeros
  if (size < padding) {
    return fail("is not base64");
  }
  bytes.resize(size - padding);
  return bytes;
}

}  // namespace cpuwarden
