// The server's side of TLS, on GnuTLS, which libmicrohttpd uses.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "agent/base/result.h"

// NOLINTBEGIN(readability-identifier-naming): GnuTLS's names
struct gnutls_session_int;
struct gnutls_certificate_credentials_st;
struct gnutls_priority_st;
// NOLINTEND(readability-identifier-naming)

namespace cpuwarden {

struct TlsSettings {
  // These three are PEM.
  std::string certificate;
  std::string key;
  std::string client_authority;
  bool asks_for_certificate = false;
  bool requires_certificate = false;
  bool verifies_certificate = false;
  std::vector<std::string> allowed_names;  // empty for any
  std::string priorities = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";

  // With a new key, which is never written anywhere.
  static Result<TlsSettings> self_signed();
  bool operator==(const TlsSettings&) const = default;
};

class ServerTls {
 public:
  // An error starts with the key of the web config that is at fault.
  static Result<std::shared_ptr<const ServerTls>> load(TlsSettings settings);

  // Must come before the handshake. This object must outlive the session.
  void configure(gnutls_session_int* session) const;
  // After the handshake: whether the client has shown a certificate that the authority signed.
  [[nodiscard]] bool has_verified(gnutls_session_int* session) const;
  [[nodiscard]] const TlsSettings& settings() const { return settings_; }

 private:
  [[nodiscard]] bool accepts_client(gnutls_session_int* session) const;

  TlsSettings settings_;
  std::shared_ptr<gnutls_certificate_credentials_st> credentials_;
  std::shared_ptr<gnutls_priority_st> priorities_;
};

}  // namespace cpuwarden
