#include "agent/sources/kubelet/resource_files.h"

#include <cerrno>

#include "agent/sources/kubelet/checkpoint_file.h"

namespace cpuwarden {

ResourceFileState examine_resource_files(const HostPaths& paths) {
  ResourceFileState state;
  for (const std::string name : {"allocated_pods_state", "actuated_pods_state"}) {
    const auto text = read_file(paths.kubelet + "/" + name, kMostCheckpointBytes);
    if (!text) {
      if (text.error().code != ENOENT) {
        state.unread_files[name] = text.error().message;
      }
    } else if (const auto document = Document::parse(*text); !document) {
      state.damaged_files[name] = "the file is malformed: " + document.error().message;
    } else if (!has_good_data_checksum(document->root())) {
      state.damaged_files[name] =
          "its checksum does not match its content, so it was edited or damaged";
    }
  }
  return state;
}

}  // namespace cpuwarden
