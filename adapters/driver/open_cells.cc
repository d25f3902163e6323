#include "adapters/driver/open_cells.h"

#include <unistd.h>

#include <cstdio>
#include <future>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {

std::string OpenCells::FileOf(const DriverCell& cell) const { return JoinPath(folder_, cell.id + ".cell"); }

Status OpenCells::Enter(DriverCell& cell, const std::function<Status()>& make) const {
  TRY(MakeFolders(folder_, 0700));
  TRY(WriteFileAtomically(FileOf(cell), "", 0600));
  if (Status made = make(); !made) {
    // The service may yet make it after the first `destroy`, so the end of the run makes another.
    TRY(WriteFileAtomically(JoinPath(folder_, cell.id + ".doubt"), "", 0600));
    return made;
  }
  return WriteFileAtomically(FileOf(cell), cell.handle, 0600);
}

Status OpenCells::Destroy(const DriverCell& cell) const {
  if (!Exists(FileOf(cell))) return {};
  TRY(driver_.Destroy(cell));
  unlink(FileOf(cell).c_str());
  return {};
}

// All at once, since the time after an interruption is short.
Strings OpenCells::DestroyAll() const {
  std::vector<std::pair<std::string, std::future<Status>>> calls;
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    const DriverCell doubtful{name.substr(0, name.rfind('.'))};
    if (name.ends_with(".doubt")) (void)rename(JoinPath(folder_, name).c_str(), FileOf(doubtful).c_str());
  }
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    if (!name.ends_with(".cell")) continue;
    const DriverCell cell{name.substr(0, name.rfind('.')), ReadFile(JoinPath(folder_, name)).value_or("")};
    calls.emplace_back(cell.id, std::async(std::launch::async, [this, cell] { return Destroy(cell); }));
  }
  Strings remarks;
  for (auto& [id, call] : calls) {
    if (const Status destroyed = call.get(); !destroyed)
      remarks.push_back("the cell " + id + " may remain: " + destroyed.error().message);
  }
  return remarks;
}

}  // namespace cellcheck
