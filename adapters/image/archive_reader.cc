#include "adapters/image/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "core/formats/digest.h"
#include "core/os/text.h"

namespace cellcheck {

Result<ArchiveReader> ArchiveReader::Start(const std::string& file, int (*support_format)(archive*)) {
  ArchiveReader reader;
  reader.buffer_.resize(size_t{256} << 10);
  reader.file_ = TRY(Open(file, O_RDONLY));
  reader.archive_ = {archive_read_new(), archive_read_free};
  archive* handle = reader.archive_.get();
  // Not all filters: some of the others start outside programs.
  archive_read_support_filter_gzip(handle);
  archive_read_support_filter_zstd(handle);
  archive_read_support_filter_xz(handle);
  archive_read_support_filter_lz4(handle);
  archive_read_support_filter_bzip2(handle);
  archive_read_support_format_empty(handle);
  support_format(handle);
  if (archive_read_open_fd(handle, reader.file_.Get(), reader.buffer_.size()) != ARCHIVE_OK) return reader.Trouble();
  return reader;
}

Result<ArchiveReader> ArchiveReader::OpenTar(const std::string& file) {
  return Start(file, archive_read_support_format_tar);
}

Result<ArchiveReader> ArchiveReader::OpenStream(const std::string& file) {
  ArchiveReader reader = TRY(Start(file, archive_read_support_format_raw));
  if (!TRY(reader.Next())) return Fail(file + " is empty");
  return reader;
}

Result<std::optional<ArchiveEntry>> ArchiveReader::Next() {
  archive_entry* header = nullptr;
  const int outcome = archive_read_next_header(archive_.get(), &header);
  if (outcome == ARCHIVE_EOF) return std::nullopt;
  // A name that is not ASCII is only a warning, and its bytes are kept.
  if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return Trouble();
  const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
  const bool hard_link = archive_entry_hardlink(header) != nullptr;
  return ArchiveEntry{.path = text(archive_entry_pathname(header)),
                      .mode = archive_entry_mode(header),
                      .uid = archive_entry_uid(header),
                      .gid = archive_entry_gid(header),
                      .link = text(hard_link ? archive_entry_hardlink(header) : archive_entry_symlink(header)),
                      .hard_link = hard_link};
}

Result<std::string_view> ArchiveReader::Read() {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer_.data(), buffer_.size());
  if (count < 0) return Trouble();
  return std::string_view(buffer_.data(), static_cast<size_t>(count));
}

Failure ArchiveReader::Trouble() const {
  const char* said = archive_error_string(archive_.get());
  return Fail(said != nullptr ? Printable(said) : "the archive is damaged");
}

Result<std::string> Sha256OfDecompressed(const std::string& file, int64_t most) {
  ArchiveReader reader = TRY(ArchiveReader::OpenStream(file));
  return Sha256OfParts([&]() -> Result<std::string> {
    const std::string_view bytes = TRY(reader.Read());
    most -= std::ssize(bytes);
    if (most < 0) return Fail("it unpacks to more than the disk has room for", ENOSPC);
    return std::string(bytes);
  });
}

Result<std::string> ReadDecompressed(const std::string& file) {
  ArchiveReader reader = TRY(ArchiveReader::OpenStream(file));
  std::string whole;
  for (std::string_view bytes = TRY(reader.Read()); !bytes.empty(); bytes = TRY(reader.Read())) whole += bytes;
  return whole;
}

}  // namespace cellcheck
