#pragma once

#include <string>
#include <string_view>

#include "agent/kube/http/stream.h"

namespace cpuwarden {

struct TlsOptions {
  std::string server_name;
  bool skip_verification = false;
  // All in PEM. Without an authority, those of the system are trusted.
  std::string authority;
  std::string certificate;
  std::string key;
};

// Does a client's handshake over `inner`, with TLS 1.2 or later.
Result<StreamPtr> start_tls(StreamPtr inner, const TlsOptions& options);

std::string encode_base64(std::string_view bytes);
Result<std::string> decode_base64(std::string_view text);

}  // namespace cpuwarden
