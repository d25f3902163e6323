// Image layers. Few random bytes are a tar file, so the input also chooses entries from names that could lead outside.
#include <archive.h>
#include <archive_entry.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>

#include "adapters/image/unpack.h"
#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/tree.h"

namespace cellcheck {
namespace {

// More than a path can climb, so that a fault would show here and harm nothing else.
constexpr size_t kMostParts = 4;
constexpr size_t kMostEntries = 6;
constexpr size_t kNesting = 2 * kMostParts * kMostEntries + 2;

std::string AnyPath(FuzzedDataProvider& input, const std::string& outside) {
  std::string path = input.ConsumeBool() ? "" : outside + "/";
  for (size_t left = input.ConsumeIntegralInRange<size_t>(1, kMostParts); left > 0; --left) {
    path += input.PickValueInArray(
        {"a", "b", ".", "..", "root", "canary", ".wh.a", ".wh.canary", ".wh...", ".wh..wh..opq"});
    if (left > 1) path += '/';
  }
  return path;
}

std::string AnyLayer(FuzzedDataProvider& input, const std::string& outside) {
  if (input.ConsumeIntegralInRange(0, 7) == 7) return input.ConsumeRandomLengthString();
  std::string bytes(size_t{64} << 10, '\0');
  size_t used = 0;
  archive* tar = archive_write_new();
  archive_write_set_format_pax_restricted(tar);
  archive_write_open_memory(tar, bytes.data(), bytes.size(), &used);
  for (size_t left = input.ConsumeIntegralInRange<size_t>(0, kMostEntries); left > 0; --left) {
    archive_entry* entry = archive_entry_new();
    const auto type = input.PickValueInArray<unsigned>({S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO});
    archive_entry_set_pathname(entry, AnyPath(input, outside).c_str());
    archive_entry_set_mode(entry, type | input.ConsumeIntegralInRange<unsigned>(0, 07777));
    if (type == S_IFLNK) archive_entry_set_symlink(entry, AnyPath(input, outside).c_str());
    if (type == S_IFREG && input.ConsumeBool()) archive_entry_set_hardlink(entry, AnyPath(input, outside).c_str());
    archive_write_header(tar, entry);
    archive_entry_free(entry);
  }
  archive_write_free(tar);
  bytes.resize(used);
  // A damaged copy.
  if (input.ConsumeBool()) bytes[input.ConsumeIntegralInRange<size_t>(0, used - 1)] = input.ConsumeIntegral<char>();
  return bytes;
}

// All that lies beside the root.
std::string Surroundings(const std::string& top, const std::string& root) {
  std::string state;
  const auto note = [&](const TreeEntry& entry) {
    if (IsWithin(JoinPath(top, entry.path), root)) return;
    for (const uint64_t fact : {entry.info.st_ino, entry.info.st_nlink, uint64_t{entry.info.st_mode}})
      state += std::to_string(fact) + " ";
  };
  if (!WalkTree(top, note)) std::abort();
  return state;
}

}  // namespace
}  // namespace cellcheck

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  static const Result<TempTree> top = TempTree::Create(TempFolder());
  static const std::string outside = top->Path() + Join(Strings(kNesting, "/o"), "");
  static const std::string root = outside + "/root";
  if (!MakeFolders(root)) std::abort();
  static const Status planted = CreateFile(outside + "/canary", "canary");
  static const std::string before = Surroundings(top->Path(), root);
  FuzzedDataProvider input(data, size);
  for (int layer = 0; layer < 2; ++layer) {
    const Result<Fd> file = FileInMemory(AnyLayer(input, outside));
    if (!file) std::abort();
    IgnoreFailure(UnpackTar(PathOfDescriptor(file->Get()), root, {.layer = input.ConsumeBool()}));
  }
  IgnoreFailure(ConfineLinks(root));
  if (!planted || Surroundings(top->Path(), root) != before || !RemoveTree(root)) std::abort();
  return 0;
}
