#include "cli/subcommand.h"

#include <unistd.h>

#include "core/os/fd.h"
#include "core/os/files.h"

namespace cellcheck {

Status Print(std::string_view text) { return While("standard output", WriteAll(STDOUT_FILENO, text)); }

void Warn(std::string_view text) { IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: " + Printable(text) + "\n")); }

std::string SelfPath() { return ReadLink("/proc/self/exe").value_or("cellcheck"); }

}  // namespace cellcheck
