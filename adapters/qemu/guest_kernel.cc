#include "adapters/qemu/guest_kernel.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/environment.h"
#include "core/files.h"
#include "core/path.h"

namespace cellcheck {
namespace {

Strings FindGuestModules(const std::string& folder) {
  Strings files;
  for (const char* module :
       {"drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_pci_legacy_dev",
        "drivers/virtio/virtio_pci_modern_dev", "drivers/virtio/virtio_pci", "drivers/char/virtio_console",
        "net/core/failover", "drivers/net/net_failover", "drivers/net/virtio_net"}) {
    for (const char* ending : {".ko", ".ko.xz", ".ko.zst", ".ko.gz"}) {
      const std::string file = folder + "/kernel/" + module + ending;
      if (Exists(file)) files.push_back(file);
    }
  }
  return files;
}

std::optional<GuestKernel> NewestKernelUnder(const std::string& root) {
  Strings releases = ListFolder(JoinPath(root, "lib/modules")).value_or(Strings());
  std::sort(releases.begin(), releases.end(),
            [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) > 0; });
  for (const std::string& release : releases) {
    const std::string image = JoinPath(root, "boot/vmlinuz-" + release);
    if (access(image.c_str(), R_OK) != 0) continue;
    return GuestKernel{release, image, FindGuestModules(JoinPath(root, "lib/modules/" + release))};
  }
  return std::nullopt;
}

}  // namespace

Result<GuestKernel> FindGuestKernel() {
  const std::optional<std::string> chosen = GetVariable("CELLCHECK_GUEST_ROOT");
  const Strings roots = chosen ? Strings{*chosen} : Strings{"/usr/local/share/cellcheck/guest", "/"};
  for (const std::string& root : roots) {
    if (std::optional<GuestKernel> kernel = NewestKernelUnder(root)) return *kernel;
  }
  return Fail("no readable guest kernel is under " + Join(roots, " or ") +
              "; unpack Debian's linux-image package into a folder, and name that in CELLCHECK_GUEST_ROOT");
}

}  // namespace cellcheck
