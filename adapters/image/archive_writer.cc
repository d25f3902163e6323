#include "adapters/image/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

Result<ArchiveWriter> ArchiveWriter::Create(const std::string& file, Format format) {
  ArchiveWriter writer;
  writer.file_ = TRY(Open(file, O_WRONLY | O_CREAT | O_EXCL, 0600));
  writer.archive_ = {archive_write_new(), archive_write_free};
  archive* handle = writer.archive_.get();
  // GNU tar takes names of any length as bytes, where pax would convert them by the locale.
  (format == Format::kTar ? archive_write_set_format_gnutar : archive_write_set_format_cpio_newc)(handle);
  if (archive_write_open_fd(handle, writer.file_.Get()) != ARCHIVE_OK) return writer.Trouble();
  return writer;
}

Status ArchiveWriter::Add(const ArchiveEntry& entry, std::string_view bytes) {
  TRY(AddHeader(entry, static_cast<int64_t>(bytes.size())));
  return AddBytes(bytes);
}

Status ArchiveWriter::AddTree(const std::string& source, const std::string& path) {
  const std::optional<struct stat> info = Inspect(source);
  if (!info) return FailErrno("inspecting", source);
  ArchiveEntry entry{.path = path, .mode = info->st_mode, .uid = info->st_uid, .gid = info->st_gid};
  if (S_ISLNK(info->st_mode)) {
    entry.link = TRY(ReadLink(source));
    return Add(entry);
  }
  if (S_ISREG(info->st_mode)) {
    const Fd file = TRY(Open(source, O_RDONLY | O_NOFOLLOW));
    TRY(AddHeader(entry, info->st_size));
    for (std::string bytes = TRY(ReadSome(file.Get())); !bytes.empty(); bytes = TRY(ReadSome(file.Get()))) {
      TRY(AddBytes(bytes));
    }
    return {};
  }
  if (!S_ISDIR(info->st_mode)) return {};
  TRY(Add(entry));
  for (const std::string& name : TRY(ListFolder(source))) {
    const std::optional<struct stat> inner = Inspect(JoinPath(source, name));
    if (inner && S_ISDIR(inner->st_mode) && inner->st_dev != info->st_dev) {
      TRY(Add({.path = JoinPath(path, name), .mode = S_IFDIR | 0755}));
    } else {
      TRY(AddTree(JoinPath(source, name), JoinPath(path, name)));
    }
  }
  return {};
}

Status ArchiveWriter::Close() {
  if (archive_write_close(archive_.get()) != ARCHIVE_OK) return Trouble();
  return {};
}

Status ArchiveWriter::AddHeader(const ArchiveEntry& entry, int64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(header.get(), entry.path.c_str());
  archive_entry_set_mode(header.get(), entry.mode);
  archive_entry_set_uid(header.get(), entry.uid);
  archive_entry_set_gid(header.get(), entry.gid);
  archive_entry_set_size(header.get(), size);
  archive_entry_set_nlink(header.get(), 1);
  archive_entry_set_ino(header.get(), ++entries_);
  if (entry.hard_link) archive_entry_set_hardlink(header.get(), entry.link.c_str());
  if (S_ISLNK(entry.mode)) archive_entry_set_symlink(header.get(), entry.link.c_str());
  if (archive_write_header(archive_.get(), header.get()) < ARCHIVE_WARN) return Trouble();
  return {};
}

Status ArchiveWriter::AddBytes(std::string_view bytes) {
  if (!bytes.empty() && archive_write_data(archive_.get(), bytes.data(), bytes.size()) < 0) return Trouble();
  return {};
}

Failure ArchiveWriter::Trouble() const {
  const char* said = archive_error_string(archive_.get());
  return Fail(std::string("writing an archive: ") + (said != nullptr ? said : "unknown error"));
}

Status PackFolder(const std::string& folder, const std::string& file) {
  ArchiveWriter writer = TRY(ArchiveWriter::Create(file, ArchiveWriter::Format::kTar));
  TRY(writer.AddTree(folder, "."));
  return writer.Close();
}

}  // namespace cellcheck
