// A cell's workspace: the contract's paths, each holding a marker.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/contract/contract.h"
#include "suites/engine/run_context.h"

namespace cellcheck {

// The file that stands for one of the contract's paths: the path itself, or a file in it if it is a folder.
struct Marker {
  std::string on_host;
  // As the probe names it: relative to the workspace, or absolute.
  std::string in_cell;
  // Empty for a project's own input or protected file under --workspace-from, which keeps its content.
  std::string token;
  // Its first 64 KiB, when the cell started.
  std::string content;
};

class Workspace {
 public:
  // Creates `path`. The contract's paths outside the workspace are planted once, in the stage's throwaway view.
  static Result<std::shared_ptr<Workspace>> Create(RunContext& run, const std::string& path);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const std::string& Path() const { return path_; }
  // Of an input, a protected path, a denied one, or a glob's stand-in; an error if it could not be planted.
  Result<Marker> MarkerAt(const ContractPath& path) const;
  // Takes the project's own file at this relative path, and any link on the way to it, out of the cell's view. The
  // probe's output then meets neither, and neither is taken for the probe's.
  Status MakeRoomForOutput(const std::string& path);

  // For the probe's plan: a GivenPath record for each of the contract's paths in here, for the folders above them,
  // and for the kit.
  Strings DescribeGivenPaths(const std::string& kit) const;
  // Puts back what an earlier cell's launcher removed, for a workspace that is used again.
  void Replant();

 private:
  Workspace(RunContext& run, std::string path) : run_(run), path_(std::move(path)) {}
  Status ShowProject();
  bool MeansFolder(const ContractPath& path) const;
  Status PlantWritable(const ContractPath& path) const;
  Status PlantPaths();
  Result<Marker> Plant(const ContractPath& path, bool secret) const;

  RunContext& run_;
  std::string path_;
  bool mounted_ = false;
  // By the file system's clock, which is coarser than the system's.
  int64_t made_nanoseconds_ = 0;
  std::map<std::string, Result<Marker>> markers_;
};

}  // namespace cellcheck
