#include "agent/io/resident_memory.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace cpuwarden {

void HeapTrimmer::trim_if_due(Instant now, bool may_have_shrunk) {
  if (now < due_ && !may_have_shrunk) {
    return;
  }
  constexpr std::size_t kWorthTrimming = std::size_t{256} * 1024;
  const std::size_t in_use = mallinfo2().uordblks;
  peak_ = std::max(peak_, in_use);
  if (peak_ - in_use > kWorthTrimming || now >= due_) {
    malloc_trim(0);
    due_ = now + 1min;
    peak_ = in_use;
  }
}

void unmap_unused_code() {
  const auto unmap_object = [](dl_phdr_info* object, std::size_t /*size*/, void* /*context*/) {
    const std::uintptr_t page = sysconf(_SC_PAGESIZE);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      // Only whole pages, since a neighbouring segment may have been written to.
      const std::uintptr_t start = (object->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
      const std::uintptr_t end =
          (object->dlpi_addr + segment.p_vaddr + segment.p_filesz) / page * page;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && end > start) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
        madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
      }
    }
    return 0;
  };
  dl_iterate_phdr(unmap_object, nullptr);
}

}  // namespace cpuwarden
