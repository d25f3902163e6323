// The contract's paths as bind mounts, for the products that build a cell out of mounts.
#pragma once

#include <string>
#include <vector>

#include "core/model/backend.h"

namespace cellcheck {

// Where a cell with a root of its own has the workspace.
inline constexpr const char* kWorkspaceInCell = "/work";

struct Bind {
  std::string source;
  std::string target;
  bool writable = false;
};

struct BindPlan {
  // The kit and the contract's paths, each after those that it lies in. A denied path gets an empty stand-in.
  std::vector<Bind> binds;
  // Protected and denied paths that did not exist, and were created to be mounted over. Inner ones come first.
  Strings stubs;
};

// With `sees_host`, the cell has the host's files and the workspace is at its own path.
Result<BindPlan> PlanBinds(const CellRequest& request, bool sees_host = false);

// For a cell with its own root, which shares the host's network in the open mode and then needs its resolver.
Result<BindPlan> PlanBindsWithResolver(const CellRequest& request);

// A read-only root cannot gain them later. Links in it are followed as the cell would follow them.
Status MakeMountPoints(const std::string& root, const std::vector<Bind>& binds);

// The files in /proc that tell about the host, and that container runtimes mask.
Strings RevealingKernelFiles();

// The contract's paths with each glob replaced by what it matches at the launch, which is all that a mount can guard.
Result<Contract::Filesystem> PathsAtLaunch(const CellRequest& request);
Strings HostPaths(const CellRequest& request, const ContractPaths& paths);

// The cell's memory-backed folders besides /tmp and /dev/shm, which the contract's executable paths ask for.
Strings ExtraScratchFolders(const Contract& contract);
// Their mount points, in a root that will be read-only.
Status MakeScratchMountPoints(const std::string& root, const Contract& contract);
// The size of all the cell's memory-backed folders together, in bytes.
int64_t ScratchBytes(const Contract& contract);
// One folder's share of that, where each is a tmpfs of its own.
int64_t ScratchBytes(const Contract& contract, std::string_view folder);

}  // namespace cellcheck
