#include "agent/correct/state_folder.h"

#include <unistd.h>

#include <cerrno>

#include "agent/io/file.h"

namespace cpuwarden {

Status remove_state_folder(const std::string& folder) {
  for (const std::string& own : {fix_folder_in(folder), folder + "/history"}) {
    for (const FolderEntry& entry : list_folder(own).value_or(std::vector<FolderEntry>{})) {
      unlink((own + "/" + entry.name).c_str());
    }
    rmdir(own.c_str());
  }
  remove_drafts(folder, WallTime::max());
  for (const char* file : {"/findings.json", "/kubelet.json", "/journal.jsonl", "/lock"}) {
    unlink((folder + file).c_str());
  }
  return rmdir(folder.c_str()) == 0 || errno == ENOENT ? Status{}
                                                       : system_failure("remove", folder);
}

}  // namespace cpuwarden
