// A QEMU virtual machine for each cell. It shares no file system: the image, the kit and the contract's paths go in
// as an initramfs, and the writable paths come back as a tar file.
#pragma once

#include <memory>

#include "core/model/backend.h"

namespace cellcheck {

// Without `kvm` it emulates the processor.
std::unique_ptr<Backend> MakeQemuBackend(bool kvm);

}  // namespace cellcheck
