// What `harden` edits: the user's line, Compose service or Pod. The edits themselves are in reports/causes/targets/.
#pragma once

#include <memory>
#include <string>

#include "adapters/choice.h"
#include "core/os/result.h"
#include "core/os/text.h"
#include "reports/causes/remedy.h"

namespace cellcheck {

struct Proposal {
  // For stdout and for --output.
  std::string text;
  // The command that starts the job once the text is saved. Empty if the text is that command.
  std::string command;
};

class HardenTarget {
 public:
  virtual ~HardenTarget() = default;

  // As the user has them.
  virtual Settings Original() const = 0;
  // Makes `sandbox` name the one with these settings. It may put a file in `scratch`.
  virtual Status Apply(const Settings& settings, const std::string& scratch, BackendChoice& sandbox) const = 0;
  // `saved_as` is empty if the user has named no file.
  virtual Result<Proposal> Propose(const Settings& settings, const std::string& saved_as) const = 0;

  // The seccomp profile in the form that it reads, and the folder that a relative path to it starts from, if any.
  virtual Result<std::string> Profile() const;
  virtual std::string Folder() const = 0;
  // The user's files that define it.
  virtual Strings Files() const { return {}; }
};

// `folder` is absolute, and the line is run there.
Result<std::unique_ptr<HardenTarget>> MakeHardenTarget(const BackendChoice& sandbox, const std::string& folder);

Result<std::unique_ptr<HardenTarget>> MakeComposeTarget(const Strings& line, const std::string& folder);
Result<std::unique_ptr<HardenTarget>> MakePodTarget(const PodChoice& choice);

// Relative if it lies in the folder. Both are absolute.
std::string PathAsSeenFrom(const std::string& folder, const std::string& path);

}  // namespace cellcheck
