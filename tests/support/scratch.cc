#include "tests/support/scratch.h"

#include <fcntl.h>

#include <filesystem>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {

namespace fs = std::filesystem;

void write_text(const std::string& path, std::string_view text) {
  must(write_all(must(open_file(path, O_WRONLY | O_CREAT | O_TRUNC)), path, text));
}

std::string read_text(const std::string& path) { return must(read_file(path, 256 * kMebibyte)); }

std::string fixture(std::string_view name) {
  return fmt::format("{}/tests/fixtures/{}", CPUWARDEN_SOURCE, name);
}

Scratch::Scratch() : root_(fs::temp_directory_path() / "cpuwarden-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) {
    must(Status(system_failure("create", root_)));
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::path(std::string_view name) const { return fmt::format("{}/{}", root_, name); }

std::string Scratch::write(std::string_view name, std::string_view text) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  write_text(path(name), text);
  return path(name);
}

std::string Scratch::read(std::string_view name) const {
  return std::string(trim(read_text(path(name))));
}

void Scratch::make_folder(std::string_view name) const { fs::create_directories(path(name)); }

void Scratch::remove(std::string_view name) const { fs::remove_all(path(name)); }

void Scratch::unpack_node(std::string_view name) const {
  output_of({"tar", "-C", root_, "-xzf", fixture(fmt::format("nodes/{}.tar.gz", name))});
}

}  // namespace cpuwarden::test
