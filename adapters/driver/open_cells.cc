#include "adapters/driver/open_cells.h"

#include <unistd.h>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

Status OpenCells::Enter(const DriverCell& cell) const {
  TRY(MakeFolders(folder_, 0700));
  return WriteFileAtomically(JoinPath(folder_, cell.id + ".cell"), cell.handle, 0600);
}

Status OpenCells::Destroy(const DriverCell& cell) const {
  TRY(driver_.Destroy(cell));
  unlink(JoinPath(folder_, cell.id + ".cell").c_str());
  return {};
}

Strings OpenCells::DestroyAll() const {
  Strings remarks;
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    if (!name.ends_with(".cell")) continue;
    const std::string id = name.substr(0, name.rfind('.'));
    const Status destroyed = Destroy({.id = id, .handle = ReadFile(JoinPath(folder_, name)).value_or("")});
    if (!destroyed) remarks.push_back("the cell " + id + " may remain: " + destroyed.error().message);
  }
  return remarks;
}

Result<int> RunDriverCleanupHelper(const Strings& arguments) {
  if (arguments.size() != 3) return Fail("usage: clean-driver DRIVER FOLDER OPEN_CELLS");
  const Strings remarks = OpenCells(Driver(arguments[0], arguments[1]), arguments[2]).DestroyAll();
  return remarks.empty() ? Result<int>(0) : Fail(Join(remarks, "\n"));
}

}  // namespace cellcheck
