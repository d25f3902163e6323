#include "cli/needed_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/publishable.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

constexpr size_t kMostNeededFiles = 1000;
constexpr size_t kMostNeededBytes = size_t{256} << 20;
constexpr size_t kMostScriptBytes = size_t{1} << 20;

bool HasExtension(const std::string& path, std::string_view extensions) {
  const std::string name = NameOf(path);
  return Contains(name, ".") && Has(Split(extensions, ' '), name.substr(name.rfind('.') + 1));
}

bool IsMachinesOwn(const std::string& path) {
  return std::ranges::any_of(Split("/bin /dev /lib /lib64 /proc /sbin /sys /usr", ' '),
                             [&](const std::string& folder) { return IsWithin(path, folder); });
}

// Every run of the characters that paths are usually made of.
std::set<std::string> PathLikeWords(std::string text) {
  std::replace_if(
      text.begin(), text.end(),
      [](char letter) {
        const auto byte = static_cast<unsigned char>(letter);
        return byte < 0x80 && std::isalnum(byte) == 0 && !Contains("_./+-@", {&letter, 1});
      },
      ' ');
  const Strings words = Split(text, ' ');
  return {words.begin(), words.end()};
}

}  // namespace

Result<NeededFiles::File> NeededFiles::Read(const std::string& path, const struct stat& info) const {
  if (IsKey(info)) return Fail("it is the signing key");
  if (taken_.size() >= kMostNeededFiles) return Fail(fmt::format("a bundle holds {} files at most", kMostNeededFiles));
  size_t room = kMostNeededBytes;
  for (const auto& [name, file] : taken_) room -= file.content.size();
  if (static_cast<size_t>(info.st_size) > room)
    return Fail(fmt::format("a bundle holds {} MB of files at most", kMostNeededBytes >> 20));
  return File{TRY(ReadFile(path, room)), (info.st_mode & S_IXUSR) != 0};
}

Result<NeededFiles::File> NeededFiles::ReadIfPublishable(const std::string& path, const struct stat& info,
                                                         bool is_run) const {
  const bool script = HasExtension(path, "bash cjs js lua mjs pl py rb sh ts");
  const bool settings = HasExtension(path, "bpf cfg conf ini json nft policy profile rules service toml yaml yml");
  if (!is_run) {
    if (MayBePrivate(TRY(RealPath(path)), info, here_, contract_)) return Fail("it may be private");
    if (!script && !settings && (info.st_mode & S_IXUSR) == 0) return Fail("it is neither a program nor settings");
  }
  File file = TRY(Read(path, info));
  if (file.content.starts_with("\177ELF")) return file;
  const bool code = script || file.content.starts_with("#!");
  if (!is_run && !code && !settings) return Fail("it is neither a program nor settings");
  if (const std::string secret = SecretInFile(file.content, code); !secret.empty())
    return Fail("it seems to hold " + secret);
  return file;
}

void NeededFiles::Offer(const std::string& path, bool is_run) {
  struct stat info {};
  if (taken_.contains(path) || stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return;
  if (IsMachinesOwn(path) && (here_ == "/" || !IsWithin(path, here_))) {
    if (is_run) left_out_[path] = "it is an installed program";
    return;
  }
  Result<File> file = ReadIfPublishable(path, info, is_run);
  if (!file) {
    left_out_[path] = file.error().message;
    return;
  }
  left_out_.erase(path);
  const std::string& content = (taken_[path] = std::move(*file)).content;
  if (content.size() <= kMostScriptBytes && content.find('\0') == std::string::npos) OfferMentioned(path, content);
}

void NeededFiles::OfferMentioned(const std::string& path, const std::string& text) {
  const std::string folder = ParentOf(path);
  for (const std::string& word : PathLikeWords(text)) {
    // As in `$here/rules.nft` and `$(dirname "$0")/rules.nft`.
    const std::string after_variable = word.substr(word.find('/') + 1);
    for (const std::string& name : {word, after_variable}) {
      for (const std::string& base : {folder, here_}) {
        const std::string mentioned = NormalizePath(JoinPath(base, name));
        if (name.starts_with('/') && !IsWithin(mentioned, base)) continue;
        Offer(mentioned);
        // An import leaves the extension out.
        if (HasExtension(path, "py js mjs cjs ts")) Offer(mentioned + path.substr(path.rfind('.')));
      }
    }
  }
}

Status NeededFiles::Include(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return FailErrno("reading", path);
  if (S_ISDIR(info.st_mode)) {
    for (const std::string& name : TRY(ListFolder(path))) {
      const std::string inner = JoinPath(path, name);
      // A link could lead anywhere, and a bundle holds none.
      if (ReadLink(inner)) {
        left_out_[inner] = "it is a link";
      } else {
        TRY(Include(inner));
      }
    }
    return {};
  }
  if (!S_ISREG(info.st_mode)) return Fail(path + " is not a plain file");
  if (!taken_.contains(path)) taken_.emplace(path, TRY(While(path, Read(path, info))));
  left_out_.erase(path);
  return {};
}

}  // namespace cellcheck
