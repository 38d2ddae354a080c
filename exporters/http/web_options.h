#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "agent/kube/connection.h"

namespace cpuwarden {

struct ListenAddress {
  std::string host;  // empty for all
  std::string port;

  // ":10190", "127.0.0.1:10190" or "[::1]:10190".
  static Result<ListenAddress> parse(std::string_view text);
};

// What a stranger gets: /metrics and the probes, only the probes, or everything.
enum class WebAuth : std::uint8_t { kLocal, kKubernetes, kNone };

struct WebOptions {
  ListenAddress listen{.port = "10190"};
  WebAuth auth = WebAuth::kLocal;
  std::string config_file;
  bool is_self_signed = false;
  std::optional<Connection> reviewer;  // the API server that reviews tokens
};

}  // namespace cpuwarden
