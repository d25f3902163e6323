// What runs in the VM, and the helper that talks to it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "adapters/products/binds.h"
#include "core/model/backend.h"
#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

// The kernel that the VM boots, and the modules that it needs for the VM's few devices.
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

// The VM's ports, by number. All but the answers are files of these names in the cell's scratch folder.
inline constexpr std::array kGuestPorts{"stdout", "stderr", "answers", "export", "status"};

// The VM's first program: a BusyBox script that builds the cell, runs the job and sends back what it left.
//
//   /image          the cell's root            port 1, 2   the job's stdout and stderr
//   /files/N        the source of bind N       port 3      answers for the kit, a line each: NAME CONTENT
//   /disk           all that the job may write port 4      the workspace's writable paths, as a tar file
//   /cell           the job's view             port 5      the job's exit status, last of all
std::string GuestInitScript(const CellRequest& request, const std::vector<Bind>& binds);

// The helper between the harness and a running VM: it passes the job's output out and the kit's answers in, unpacks
// what the job left into the workspace, and exits with the job's status.
// SCRATCH KIT CONTRACT QEMU..., from the workspace. QEMU gets the answers' socket as descriptor 3.
Result<int> RunVmRelayHelper(const Strings& arguments);

}  // namespace cellcheck
