// The vendor's files that a command needs, and which of them are safe to publish.
#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "core/contract/contract.h"
#include "core/os/result.h"

namespace cellcheck {

// Every path is absolute and normalized.
class NeededFiles {
 public:
  struct File {
    std::string content;
    bool executable = false;
  };

  NeededFiles(std::string here, const struct stat& signing_key, Contract contract)
      : here_(std::move(here)), key_(signing_key), contract_(std::move(contract)) {}

  // A path that the command names. It is taken if it is a program or settings, with those that it mentions in turn.
  // `is_run` says that the command runs or reads it itself, so its place and its name do not matter.
  void Offer(const std::string& path, bool is_run = false);
  // A file or a whole folder that the vendor asked for. Only the signing key is refused.
  Status Include(const std::string& path);

  const std::map<std::string, File>& Taken() const { return taken_; }
  // With the reason for each.
  const std::map<std::string, std::string>& LeftOut() const { return left_out_; }

 private:
  bool IsKey(const struct stat& info) const { return info.st_dev == key_.st_dev && info.st_ino == key_.st_ino; }
  Result<File> Read(const std::string& path, const struct stat& info) const;
  Result<File> ReadIfPublishable(const std::string& path, const struct stat& info, bool is_run) const;
  void OfferMentioned(const std::string& path, const std::string& text);

  std::string here_;
  struct stat key_;
  Contract contract_;
  std::map<std::string, File> taken_;
  std::map<std::string, std::string> left_out_;
};

}  // namespace cellcheck
