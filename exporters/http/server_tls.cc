#include "exporters/http/server_tls.h"

#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include <algorithm>
#include <array>
#include <ctime>

namespace cpuwarden {
namespace {

using Certificate = std::unique_ptr<gnutls_x509_crt_int, void (*)(gnutls_x509_crt_t)>;

Certificate empty_certificate() {
  gnutls_x509_crt_t certificate = nullptr;
  gnutls_x509_crt_init(&certificate);
  return {certificate, gnutls_x509_crt_deinit};
}

gnutls_datum_t datum_of(const std::string& bytes) {
  return {reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
          static_cast<unsigned>(bytes.size())};
}

std::string take_text(gnutls_datum_t datum) {
  std::string text(reinterpret_cast<const char*>(datum.data), datum.size);
  gnutls_free(datum.data);
  return text;
}

// DNS names, addresses, mail addresses and URIs, as text.
std::vector<std::string> alternative_names(const gnutls_datum_t& encoded) {
  const Certificate certificate = empty_certificate();
  gnutls_x509_crt_import(certificate.get(), &encoded, GNUTLS_X509_FMT_DER);
  std::vector<std::string> names;
  for (unsigned i = 0;; ++i) {
    std::array<char, 2048> name{};
    std::size_t size = name.size();
    const int type =
        gnutls_x509_crt_get_subject_alt_name(certificate.get(), i, name.data(), &size, nullptr);
    if (type < 0) {
      return names;
    }
    if (type == GNUTLS_SAN_IPADDRESS) {
      std::array<char, INET6_ADDRSTRLEN> text{};
      inet_ntop(size == 4 ? AF_INET : AF_INET6, name.data(), text.data(), text.size());
      names.emplace_back(text.data());
    } else if (type <= GNUTLS_SAN_URI) {
      names.emplace_back(name.data(), size);
    }
  }
}

}  // namespace

Result<TlsSettings> TlsSettings::self_signed() {
  constexpr std::string_view kName = "cpuwarden";
  constexpr std::time_t kDay = 86'400;
  gnutls_x509_privkey_t key = nullptr;
  gnutls_x509_privkey_init(&key);
  const std::unique_ptr<gnutls_x509_privkey_int, void (*)(gnutls_x509_privkey_t)> owner(
      key, gnutls_x509_privkey_deinit);
  const Certificate certificate = empty_certificate();
  gnutls_x509_crt_t own = certificate.get();
  std::array<unsigned char, 16> serial{1};
  gnutls_datum_t certificate_text{};
  gnutls_datum_t key_text{};
  const int worst = std::min({
      gnutls_rnd(GNUTLS_RND_NONCE, &serial.at(1), serial.size() - 1),
      gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA,
                                   GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0),
      gnutls_x509_crt_set_version(own, 3),
      gnutls_x509_crt_set_serial(own, serial.data(), serial.size()),
      gnutls_x509_crt_set_dn(own, "CN=cpuwarden", nullptr),
      gnutls_x509_crt_set_subject_alt_name(own, GNUTLS_SAN_DNSNAME, kName.data(), kName.size(),
                                           GNUTLS_FSAN_SET),
      gnutls_x509_crt_set_activation_time(own, std::time(nullptr) - kDay),
      gnutls_x509_crt_set_expiration_time(own, std::time(nullptr) + (3650 * kDay)),
      gnutls_x509_crt_set_key(own, key),
      gnutls_x509_crt_sign2(own, own, key, GNUTLS_DIG_SHA256, 0),
      gnutls_x509_crt_export2(own, GNUTLS_X509_FMT_PEM, &certificate_text),
      gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &key_text),
  });
  if (worst < 0) {
    return fail("cannot make a certificate: {} Give one in --web.config.file",
                gnutls_strerror(worst));
  }
  return TlsSettings{.certificate = take_text(certificate_text), .key = take_text(key_text)};
}

Result<std::shared_ptr<const ServerTls>> ServerTls::load(TlsSettings settings) {
  auto tls = std::make_shared<ServerTls>();
  gnutls_certificate_credentials_t credentials = nullptr;
  gnutls_certificate_allocate_credentials(&credentials);
  tls->credentials_.reset(credentials, gnutls_certificate_free_credentials);
  const gnutls_datum_t certificate = datum_of(settings.certificate);
  const gnutls_datum_t key = datum_of(settings.key);
  if (const int code =
          gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
      code < 0) {
    return fail("cert_file and key_file: {} Give a PEM certificate and its unencrypted key",
                gnutls_strerror(code));
  }
  const gnutls_datum_t authority = datum_of(settings.client_authority);
  if (settings.verifies_certificate &&
      gnutls_certificate_set_x509_trust_mem(credentials, &authority, GNUTLS_X509_FMT_PEM) <= 0) {
    return fail("client_ca_file: give the PEM certificate of the clients' authority");
  }
  gnutls_priority_t priorities = nullptr;
  if (gnutls_priority_init(&priorities, settings.priorities.c_str(), nullptr) < 0) {
    return fail("cipher_suites: none of them fits min_version and max_version; add one that does");
  }
  tls->priorities_.reset(priorities, gnutls_priority_deinit);
  tls->settings_ = std::move(settings);
  return tls;
}

void ServerTls::configure(gnutls_session_t session) const {
  gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials_.get());
  gnutls_priority_set(session, priorities_.get());
  if (!settings_.asks_for_certificate) {
    return;
  }
  gnutls_certificate_server_set_request(
      session, settings_.requires_certificate ? GNUTLS_CERT_REQUIRE : GNUTLS_CERT_REQUEST);
  gnutls_session_set_ptr(session, const_cast<ServerTls*>(this));
  gnutls_session_set_verify_function(session, [](gnutls_session_t same) {
    const auto* tls = static_cast<const ServerTls*>(gnutls_session_get_ptr(same));
    return tls->accepts_client(same) ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
  });
}

bool ServerTls::accepts_client(gnutls_session_t session) const {
  unsigned count = 0;
  const gnutls_datum_t* chain = gnutls_certificate_get_peers(session, &count);
  if (chain == nullptr) {
    return !settings_.requires_certificate && settings_.allowed_names.empty();
  }
  const std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st wanted{GNUTLS_DT_KEY_PURPOSE_OID, datum_of(purpose).data, 0};
  unsigned faults = 0;
  if (settings_.verifies_certificate &&
      (gnutls_certificate_verify_peers(session, &wanted, 1, &faults) < 0 || faults != 0)) {
    return false;
  }
  return settings_.allowed_names.empty() ||
         std::ranges::any_of(alternative_names(*chain), [&](const std::string& name) {
           return std::ranges::count(settings_.allowed_names, name) > 0;
         });
}

// A certificate that fails the verification ends the handshake.
bool ServerTls::has_verified(gnutls_session_t session) const {
  unsigned count = 0;
  return settings_.verifies_certificate && gnutls_certificate_get_peers(session, &count) != nullptr;
}

}  // namespace cpuwarden
