#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "agent/io/file.h"
#include "agent/kube/http/url.h"

namespace cpuwarden {

// A blocking connection. Shutting its socket down ends any call.
class Stream {
 public:
  virtual ~Stream() = default;

  // Zero at the end of the stream.
  virtual Result<std::size_t> read(std::span<char> buffer) = 0;
  virtual Status write(std::string_view bytes) = 0;
  [[nodiscard]] virtual int socket() const = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

// Tries each of the host's addresses in turn.
Result<StreamPtr> connect_tcp(const Url& peer, const std::stop_token& stop);

}  // namespace cpuwarden
