#include "agent/io/tar_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

namespace cpuwarden {
namespace {

la_ssize_t keep_bytes(archive* /*unused*/, void* bytes, const void* data, std::size_t size) {
  static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), size);
  return static_cast<la_ssize_t>(size);
}

}  // namespace

// GNU's format takes long names as they are, whatever the locale.
TarWriter::TarWriter(WallTime now) : now_(now), archive_(archive_write_new()) {
  note(archive_write_set_format_gnutar(archive_) == ARCHIVE_OK &&
       archive_write_add_filter_gzip(archive_) == ARCHIVE_OK &&
       archive_write_set_bytes_in_last_block(archive_, 1) == ARCHIVE_OK &&
       archive_write_open(archive_, &bytes_, nullptr, keep_bytes, nullptr) == ARCHIVE_OK);
}

TarWriter::~TarWriter() { archive_write_free(archive_); }

void TarWriter::add_file(const std::string& path, std::string_view content,
                         std::optional<WallTime> modified) {
  add(path, AE_IFREG | 0644U, content, modified.value_or(now_));
}

void TarWriter::add_folder(const std::string& path) { add(path, AE_IFDIR | 0755U, "", now_); }

Result<std::string> TarWriter::finish() {
  note(archive_write_close(archive_) == ARCHIVE_OK);
  return status_ ? Result<std::string>(std::move(bytes_)) : propagate(status_);
}

void TarWriter::add(const std::string& path, unsigned mode, std::string_view content,
                    WallTime modified) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), path.c_str());
  archive_entry_set_mode(entry.get(), mode);
  archive_entry_set_size(entry.get(), std::ssize(content));
  archive_entry_set_mtime(entry.get(), std::chrono::system_clock::to_time_t(modified), 0);
  note(archive_write_header(archive_, entry.get()) == ARCHIVE_OK &&
       archive_write_data(archive_, content.data(), content.size()) == std::ssize(content));
}

void TarWriter::note(bool succeeded) {
  if (!succeeded && status_) {
    const char* cause = archive_error_string(archive_);
    status_ = fail("cannot build the archive: {}", cause != nullptr ? cause : "libarchive failed");
  }
}

}  // namespace cpuwarden
