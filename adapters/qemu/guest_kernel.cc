#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "adapters/image/archive_reader.h"
#include "adapters/qemu/guest.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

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
  std::ranges::sort(releases,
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

Status UnpackGuestKernel(const GuestKernel& kernel, const std::string& file) {
  const std::string settings = TRY(ReadFile(JoinPath(ParentOf(kernel.image), "config-" + kernel.release)));
  if (!Contains(settings, "\nCONFIG_PVH=y\n")) return Fail("the kernel has no PVH entry point");
  // The header's fields are those of the x86 boot protocol. The payload ends in four bytes of its own size.
  const std::string image = TRY(ReadFile(kernel.image));
  if (image.size() < 0x250) return Fail(kernel.image + " is no kernel");
  std::array<uint32_t, 2> offset_and_length{};
  std::memcpy(offset_and_length.data(), image.data() + 0x248, sizeof offset_and_length);
  const size_t start = (static_cast<unsigned char>(image[0x1f1]) + size_t{1}) * 512 + offset_and_length[0];
  if (start >= image.size()) return Fail(kernel.image + " is no kernel");
  TRY(WriteFileAtomically(file, std::string_view(image).substr(start, offset_and_length[1] - 4)));
  const std::string unpacked = TRY(ReadDecompressed(file));
  if (!unpacked.starts_with("\177ELF")) return Fail(kernel.image + " has an unknown compression");
  return WriteFileAtomically(file, unpacked);
}

}  // namespace cellcheck
