#include "adapters/products/node_tool.h"

#include "adapters/products/binds.h"
#include "adapters/products/product.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

Strings NodeToolEnvironment(const CellRequest& request) {
  Strings environment = JobEnvironment(request, CallersHome());
  if (const std::optional<std::string> path = FindVariable(request.environment, "PATH")) {
    SetVariable(environment, "PATH", *path);
  }
  return environment;
}

std::string PackageFolderOf(const std::string& program) {
  std::string file = RealPath(program).value_or(program);
  for (std::string folder = ParentOf(file); folder.size() > 1; folder = ParentOf(folder)) {
    if (Exists(JoinPath(folder, "package.json"))) return folder;
  }
  return file;
}

}  // namespace cellcheck
