#include "exporters/http/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <array>

#include "agent/base/text.h"

namespace cpuwarden {

bool accepts_gzip(std::string_view accept_encoding) {
  return std::ranges::any_of(split(accept_encoding, ','), [](std::string_view coding) {
    const auto parts = split(coding, ';');
    std::string_view weight = trim(parts.back());
    return trim(parts.front()) == "gzip" &&
           !(strip_prefix(weight, "q=") && parse_number<double>(weight) == 0);
  });
}

std::string gzip(std::string_view bytes) {
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data())),
                  .avail_in = static_cast<uInt>(bytes.size())};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWindowWithGzipHeader, kDefaultMemoryLevel,
               Z_DEFAULT_STRATEGY);
  std::string packed;
  std::array<char, 16384> part{};
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(part.data());
    stream.avail_out = part.size();
    status = deflate(&stream, Z_FINISH);
    packed.append(part.data(), part.size() - stream.avail_out);
  }
  deflateEnd(&stream);
  return packed;
}

}  // namespace cpuwarden
