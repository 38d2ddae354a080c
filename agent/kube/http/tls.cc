#include "agent/kube/http/tls.h"

#include <gnutls/gnutls.h>

#include <cerrno>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

gnutls_datum_t datum_of(std::string_view bytes) {
  return {reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
          static_cast<unsigned>(bytes.size())};
}

std::string take_datum(const gnutls_datum_t& datum) {
  std::string bytes(datum.data, datum.data + datum.size);
  gnutls_free(datum.data);
  return bytes;
}

class TlsStream : public Stream {
 public:
  TlsStream(StreamPtr inner, std::string server_name)
      : inner_(std::move(inner)), server_name_(std::move(server_name)) {
    gnutls_certificate_allocate_credentials(&credentials_);
    gnutls_init(&session_, GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT);
  }
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream() override {
    gnutls_deinit(session_);
    gnutls_certificate_free_credentials(credentials_);
  }

  Status load_credentials(const TlsOptions& options) {
    const gnutls_datum_t authority = datum_of(options.authority);
    const gnutls_datum_t certificate = datum_of(options.certificate);
    const gnutls_datum_t key = datum_of(options.key);
    if (authority.size == 0 && !options.skip_verification) {
      gnutls_certificate_set_x509_system_trust(credentials_);
    } else if (!options.skip_verification &&
               gnutls_certificate_set_x509_trust_mem(credentials_, &authority,
                                                     GNUTLS_X509_FMT_PEM) <= 0) {
      return fail("the certificate authority holds no certificate in PEM form");
    }
    const int loaded = certificate.size == 0
                           ? 0
                           : gnutls_certificate_set_x509_key_mem2(credentials_, &certificate, &key,
                                                                  GNUTLS_X509_FMT_PEM, nullptr, 0);
    return loaded >= 0 ? Status{}
                       : fail("cannot use the client certificate and key: {}", describe(loaded));
  }

  Status shake_hands(bool skip_verification) {
    gnutls_set_default_priority_append(session_, "-VERS-TLS1.0:-VERS-TLS1.1", nullptr, 0);
    gnutls_credentials_set(session_, GNUTLS_CRD_CERTIFICATE, credentials_);
    if (address_bytes(server_name_).empty()) {
      gnutls_server_name_set(session_, GNUTLS_NAME_DNS, server_name_.data(), server_name_.size());
    }
    if (!skip_verification) {
      gnutls_session_set_verify_cert(session_, server_name_.c_str(), 0);
    }
    gnutls_transport_set_ptr(session_, this);
    gnutls_transport_set_pull_function(session_, pull);
    gnutls_transport_set_push_function(session_, push);
    const ssize_t result = until_settled([&] { return gnutls_handshake(session_); });
    return result >= 0 ? Status{} : fail("TLS failed: {}", describe(result));
  }

  Result<std::size_t> read(std::span<char> buffer) override {
    const ssize_t size =
        until_settled([&] { return gnutls_record_recv(session_, buffer.data(), buffer.size()); });
    if (size == GNUTLS_E_PREMATURE_TERMINATION) {
      return 0;  // HTTP's own framing tells whether the answer is whole
    }
    return size >= 0 ? Result<std::size_t>(size) : fail("{}", describe(size));
  }

  Status write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size =
          until_settled([&] { return gnutls_record_send(session_, bytes.data(), bytes.size()); });
      if (size < 0) {
        return fail("{}", describe(size));
      }
      bytes.remove_prefix(size);
    }
    return {};
  }

  [[nodiscard]] int socket() const override { return inner_->socket(); }

 private:
  // GnuTLS returns early after a message that carries no data, such as a session ticket.
  template <typename Call>
  static ssize_t until_settled(const Call& call) {
    ssize_t result = call();
    while (result < 0 && gnutls_error_is_fatal(static_cast<int>(result)) == 0) {
      result = call();
    }
    return result;
  }

  static ssize_t pull(void* self, void* data, std::size_t size) {
    auto& stream = *static_cast<TlsStream*>(self);
    const auto read = stream.inner_->read({static_cast<char*>(data), size});
    return read ? static_cast<ssize_t>(*read) : stream.note_failure(read.error());
  }

  static ssize_t push(void* self, const void* data, std::size_t size) {
    auto& stream = *static_cast<TlsStream*>(self);
    const Status written = stream.inner_->write({static_cast<const char*>(data), size});
    return written ? static_cast<ssize_t>(size) : stream.note_failure(written.error());
  }

  ssize_t note_failure(const Error& error) {
    inner_failure_ = error.message;
    gnutls_transport_set_errno(session_, EIO);
    return -1;
  }

  [[nodiscard]] std::string describe(ssize_t error) const {
    if (error == GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR) {
      gnutls_datum_t text{};
      gnutls_certificate_verification_status_print(gnutls_session_get_verify_cert_status(session_),
                                                   GNUTLS_CRT_X509, &text, 0);
      return take_datum(text) + "Check certificate-authority and tls-server-name";
    }
    if (const char* alert = gnutls_alert_get_name(gnutls_alert_get(session_));
        error == GNUTLS_E_FATAL_ALERT_RECEIVED && alert != nullptr) {
      return fmt::format("the server says: {}", alert);
    }
    return inner_failure_.empty() ? gnutls_strerror(static_cast<int>(error)) : inner_failure_;
  }

  StreamPtr inner_;
  std::string server_name_;  // the session keeps a pointer to it
  gnutls_certificate_credentials_t credentials_ = nullptr;
  gnutls_session_t session_ = nullptr;
  std::string inner_failure_;
};

}  // namespace

Result<StreamPtr> start_tls(StreamPtr inner, const TlsOptions& options) {
  auto stream = std::make_unique<TlsStream>(std::move(inner), options.server_name);
  Status status = stream->load_credentials(options);
  status = status ? stream->shake_hands(options.skip_verification) : status;
  return status ? Result<StreamPtr>(std::move(stream)) : propagate(status);
}

std::string encode_base64(std::string_view bytes) {
  const gnutls_datum_t input = datum_of(bytes);
  gnutls_datum_t output{};
  gnutls_base64_encode2(&input, &output);
  return take_datum(output);
}

Result<std::string> decode_base64(std::string_view text) {
  const gnutls_datum_t input = datum_of(trim(text));
  gnutls_datum_t output{};
  if (input.size > 0 && gnutls_base64_decode2(&input, &output) < 0) {
    return fail("is not base64");
  }
  return take_datum(output);
}

}  // namespace cpuwarden
