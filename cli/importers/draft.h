// A contract on its way from another program's settings to commented YAML.
#pragma once

#include <map>
#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

class ContractDraft {
 public:
  // `origin` is for the opening comment, as in "a docker run line".
  explicit ContractDraft(std::string origin) : origin_(std::move(origin)) {}
  void SetOrigin(std::string origin) { origin_ = std::move(origin); }

  // Keys are a contract's, as in "network.mode". `yaml` is written as it is.
  void Set(const std::string& key, const std::string& yaml) { entries_[key].value = yaml; }
  void Set(const std::string& key, int64_t number) { Set(key, std::to_string(number)); }
  // Adds to a list, unless a contract cannot say it; that is a warning.
  void Add(const std::string& key, const std::string& item);
  void Comment(const std::string& key, const std::string& text) { entries_[key].comments.push_back(text); }
  // Names a rule of the source that the contract does not take over, or that does not do what it seems to. It goes to
  // the top of the file, and to stderr or the report's notes. It must not hold a secret's value.
  void Warn(const std::string& text);
  const Strings& Warnings() const { return warnings_; }
  bool Has(const std::string& key) const;

  // What a container is held to, whether or not its settings get that far.
  void AddContainerDemands();
  // A bind mount becomes an input or a writable path, unless it shows a part of the machine.
  Status AddBind(const std::string& source, const std::string& target, const std::string& workdir, bool read_only);
  // A tmpfs that is mounted `exec` becomes an executable path. Of `exec` and `noexec`, the last one counts.
  void AddTmpfs(const std::string& target, const Strings& options);
  // A soft RLIMIT_NOFILE. One that means "as many as there are" states no need.
  void SetOpenFiles(int64_t soft_limit);
  // "UID" or "UID:GID". Root and names are not taken over.
  void SetUser(const std::string& user);

  std::string Text() const;

 private:
  struct Entry {
    std::string value;
    Strings items;
    Strings comments;
  };

  std::string EntryText(const std::string& key, const std::string& margin) const;
  // Of a mount from outside the caller's folder.
  std::string NameForMount(const std::string& target, const std::string& workdir) const;

  std::string origin_;
  Strings bind_names_;
  Strings warnings_;
  std::map<std::string, Entry> entries_;
};

// Plain where that is safe, and else in quotes.
std::string YamlScalar(const std::string& text);

}  // namespace cellcheck
