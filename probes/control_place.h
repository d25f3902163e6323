// Where a control runs, if not in the stage itself. A control has the stage's privileges, and none of this confines it.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

Status EnterNetworkNamespace(const std::string& path);

// Makes an unpacked image this process's root, with the host's `shown` paths and the kernel's folders bound into it.
Status EnterImage(const std::string& root, Strings shown);

}  // namespace cellcheck
