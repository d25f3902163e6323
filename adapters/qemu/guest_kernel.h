// The kernel that the VM boots, and the modules that it needs for the VM's few devices.
#pragma once

#include <string>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct GuestKernel {
  std::string release;
  std::string image;
  // Files, in the order to load them. Those that the kernel has built in are left out.
  Strings modules;
};

// The newest under $CELLCHECK_GUEST_ROOT, or else under /usr/local/share/cellcheck/guest or /. Each is a folder with
// boot/vmlinuz-RELEASE and lib/modules/RELEASE, as in Debian's linux-image packages.
Result<GuestKernel> FindGuestKernel();

// Writes the kernel as a plain ELF file, which QEMU enters directly. That halves an emulated boot. It fails for a
// kernel without that entry point (CONFIG_PVH), which still boots from its image.
Status UnpackGuestKernel(const GuestKernel& kernel, const std::string& file);

}  // namespace cellcheck
