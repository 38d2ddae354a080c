// An entry point of the bundle. It is static, and starts a program with the bundle's own loader and
// libraries, so the host needs no libc, shell or /proc.
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  std::error_code error;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path's address
  const char* const self = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string lib = std::filesystem::canonical(self, error).parent_path() / "lib";

  // A process takes its name from the file that was run, so the loader has the agent's.
  std::vector<std::string> words = {
      lib + "/cpuwarden", "--inhibit-cache", "--library-path",         lib,
      "--argv0",          argv[0],           lib + "/" BUNDLED_PROGRAM};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);

  execv(arguments.front(), arguments.data());
  std::ignore = std::fprintf(stderr,
                             "cpuwarden: cannot run %s: %s; keep the bundle's folder whole, and "
                             "link to this file instead of copying it\n",
                             arguments.front(), strerrordesc_np(errno));
  return 2;
}
