#include "agent/sources/kubelet_config/process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "agent/io/file.h"

namespace cpuwarden {

// A datagram socket can't connect to the kubelet's stream socket, and the kernel's error tells
// whether anyone holds it. So the kubelet is never woken, and no connection exists to misuse.
Result<KubeletProcess> probe_kubelet(const HostPaths& paths) {
  const std::string path = paths.device_plugins + "/kubelet.sock";
  const UniqueFd file(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat info{};
  if (!file || fstat(file.get(), &info) != 0) {
    return system_failure("find", path);
  }
  if (!S_ISSOCK(info.st_mode)) {
    return std::unexpected(Error{path + " is not a socket", ENOENT});
  }
  const UniqueFd probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!probe) {
    return system_failure("probe", path);
  }
  // The path itself may be longer than a socket's address can be.
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[0], "/proc/self/fd/{}", file.get());
  // NOLINTNEXTLINE(*-reinterpret-cast): the socket API
  const int result = connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address));
  if (result != 0 && errno != EPROTOTYPE && errno != ECONNREFUSED) {
    return system_failure("probe", path);
  }
  return KubeletProcess{.is_running = result == 0 || errno == EPROTOTYPE,
                        .started = std::chrono::system_clock::from_time_t(info.st_mtim.tv_sec) +
                                   Duration(info.st_mtim.tv_nsec)};
}

}  // namespace cpuwarden
