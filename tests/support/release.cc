#include "tests/support/release.h"

#include "agent/base/version.h"
#include "agent/io/file.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {

std::string release_file(std::string_view ending) {
  const std::string binary = cpuwarden_binary();
  const std::string folder = binary.substr(0, binary.rfind('/')) + "/dist";
  for (const FolderEntry& entry : must(list_folder(folder))) {
    if (entry.name.contains(version()) && entry.name.ends_with(ending)) {
      return folder + "/" + entry.name;
    }
  }
  throw std::runtime_error(fmt::format("{} has no *{}; run `make packages`", folder, ending));
}

}  // namespace cpuwarden::test
