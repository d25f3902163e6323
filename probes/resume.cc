#include "probes/resume.h"

#include <unistd.h>

#include "core/os/fd.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process.h"
#include "core/wire/protocol.h"

namespace cellcheck {
namespace {

Status BecomeProbeOf(const std::string& kit) {
  // The entrypoint may have changed folder, and the plan's paths are relative to the workspace.
  const std::string folder = TRY(ReadSmallFile(JoinPath(kit, kKitResumeFolder)));
  if (!folder.empty() && chdir(folder.c_str()) != 0) return FailErrno("entering", folder);
  const Strings words{JoinPath(kit, kKitProbe), JoinPath(kit, kKitPlan)};
  execv(words[0].c_str(), PointersTo(words).data());
  return FailErrno("starting", words[0]);
}

}  // namespace

int ResumeAfterEntrypoint(const std::string& link) {
  const Status failed = BecomeProbeOf(ParentOf(link));
  IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck probe: " + failed.error().message + "\n"));
  return 2;
}

}  // namespace cellcheck
