// What the adapters of installed products share. An adapter only translates a request into a Launch; this class writes
// its files, runs it under the supervisor, and shows it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "adapters/image/image.h"
#include "core/model/backend.h"

namespace cellcheck {

struct Launch {
  Strings argv;
  // Absent means the request's, decoy secrets included, for a product that keeps them out by itself.
  std::optional<Strings> environment;
  // To write first: each path with its contents.
  std::map<std::string, std::string> files;
  // Ends the cell, where killing `argv` does not.
  Strings stop;
  // How long `argv` then gets to clean up after SIGTERM.
  Millis grace = 0ms;
  // Paths that were created in the workspace to be mounted over, and that go once the cell has ended.
  Strings stubs;
};

struct Product {
  std::string name;
  std::string program;
  enum class Images { kIgnored, kOptional, kNeeded } images = Images::kIgnored;
  bool needs_root = false;
};

class ProductBackend : public Backend {
 public:
  explicit ProductBackend(Product product);

  BackendTraits Traits() const override { return traits_; }
  void Gather(const BackendContext& context) override;
  Status Prepare(const BackendContext& context) override;
  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override;
  Result<std::string> DescribeLaunch(const CellRequest& request) override;

 protected:
  // The adapter's own part of Prepare, after the program was found and the image unpacked.
  virtual Status SetUp(const BackendContext& /*context*/) { return {}; }
  virtual Result<Launch> Translate(const CellRequest& request) const = 0;

  BackendTraits& OwnTraits() { return traits_; }
  const std::string& Program() const { return traits_.program; }
  const std::string& Self() const { return self_; }
  // Empty where the product takes no image, or needs none and the contract names none.
  const std::string& ImageRoot() const { return image_root_; }

 private:
  Product product_;
  BackendTraits traits_;
  ImageSource image_source_;
  std::string image_root_;
  std::string self_;
};

// The job's variables: PATH and HOME, the contract's credentials, and those that it allows by name.
Strings JobEnvironment(const CellRequest& request, const std::string& home);

// With resources.open_files, the job's RLIMIT_NOFILE. It is never below the caller's own, and it stops at the caller's
// hard limit, past which a cell would not start.
std::optional<int64_t> OpenFilesFor(const Contract& contract);

struct JobIdentity {
  uint32_t uid;
  uint32_t gid;
};
// The contract's user, the caller, or else nobody.
JobIdentity IdentityFor(const Contract& contract);

// For a product that passes descriptors on to the job: the command with only stdio open, and `file_as_3` if given.
Strings WithoutInheritedDescriptors(const Strings& argv, const std::string& file_as_3 = "");

// The first word of `PROGRAM --version` that starts with a digit.
Result<std::string> ProgramVersion(const std::string& program);

}  // namespace cellcheck
