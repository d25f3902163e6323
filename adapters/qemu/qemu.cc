// A QEMU virtual machine for each cell. It shares no file system: the image, the kit and the contract's paths go in
// as an initramfs, and the writable paths come back as a tar file.
#include <fmt/core.h>
#include <unistd.h>

#include "adapters/image/archive_writer.h"
#include "adapters/products/product.h"
#include "adapters/qemu/guest.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// For the guest's kernel, its init and QEMU itself.
constexpr int64_t kGuestOverheadMb = 128;
constexpr int64_t kUnlimitedJobMb = 512;

// All after `panic` only shortens the boot.
constexpr const char* kGuestCommandLine =
    "console=ttyS0 loglevel=1 panic=-1 acpi=off no_timer_check noreplace-smp cryptomgr.notests "
    "initcall_blacklist=init_blk_tracer,tracer_init_tracefs,trace_eval_init,crypto_kdf108_init";

// A comma would end the value.
std::string QemuValue(const std::string& text) { return ReplaceAll(text, ",", ",,"); }

void AddGuestPorts(const std::string& scratch, Strings& argv) {
  Append(argv, {"-chardev", "file,id=console,path=" + QemuValue(JoinPath(scratch, "console")), "-serial",
                "chardev:console", "-device", "virtio-serial-pci,max_ports=6"});
  int number = 0;
  for (const std::string name : kGuestPorts) {
    const std::string device = name == "answers" ? "socket,fd=3" : "file,path=" + QemuValue(JoinPath(scratch, name));
    Append(argv, {"-chardev", device + ",id=" + name, "-device",
                  fmt::format("virtserialport,nr={},chardev={}", ++number, name)});
  }
}

class QemuBackend : public ProductBackend {
 public:
  explicit QemuBackend(bool kvm)
      : ProductBackend({.name = "qemu", .program = "qemu-system-x86_64", .images = Product::Images::kNeeded}),
        kvm_(kvm) {
    OwnTraits().residence = Residence::kVouched;
    OwnTraits().start_timeout = 120s;
    OwnTraits().overhead_mb = 2 * kGuestOverheadMb;
  }

 private:
  Status SetUp(const BackendContext& context) override {
    if (kvm_ && access("/dev/kvm", R_OK | W_OK) != 0) return FailErrno("--kvm: using", "/dev/kvm");
    kernel_ = TRY(FindGuestKernel());
    const std::string unpacked = JoinPath(context.scratch, "vmlinux");
    if (UnpackGuestKernel(kernel_, unpacked)) kernel_.image = unpacked;
    OwnTraits().version += " with Linux " + kernel_.release;
    busybox_ = TRY(ReadFile(TRY(While("the guest needs busybox-static", FindProgram("busybox")))));
    if (Contains(busybox_, "/ld-linux")) return Fail("the guest needs a static busybox; install busybox-static");
    for (const std::string& file : kernel_.modules) modules_.push_back(TRY(ReadDecompressed(file)));
    return MakeMountPoints(ImageRoot(), {});
  }

  Result<Launch> Translate(const CellRequest& request) const override {
    const Contract& contract = request.contract;
    const BindPlan plan = TRY(PlanBinds(request));
    const std::string init = GuestInitScript(request, plan.binds);
    const std::string initramfs = JoinPath(request.scratch, "initramfs");
    TRY(WriteInitramfs(initramfs, init, plan.binds));
    // The files are there twice while the kernel unpacks them, and may fill only half of the memory.
    const int64_t files_mb = 4 * (Inspect(initramfs) ? Inspect(initramfs)->st_size >> 20 : 0);
    const int64_t memory_mb = contract.resources.memory_mb.value_or(kUnlimitedJobMb) + kGuestOverheadMb + files_mb;
    const int64_t cores = std::min<int64_t>((contract.resources.cpu_millis.value_or(1000) + 999) / 1000, 64);

    // The script is in the initramfs already. Its copy here is for people to read.
    Launch launch{.files = {{JoinPath(request.scratch, "init"), init}}, .stubs = plan.stubs};
    Strings& argv = launch.argv;
    argv = {Self(), "internal", "vm", request.scratch, request.kit, request.contract_file, Program()};
    Append(argv, kvm_ ? Strings{"-accel", "kvm", "-cpu", "host"} : Strings{"-accel", "tcg,tb-size=128"});
    Append(argv, {"-nodefaults", "-no-user-config", "-display", "none", "-no-reboot", "-sandbox",
                  "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny", "-m",
                  std::to_string(memory_mb), "-smp", std::to_string(cores), "-kernel", kernel_.image, "-initrd",
                  initramfs, "-append", kGuestCommandLine});
    AddGuestPorts(request.scratch, argv);
    if (contract.network.mode == NetworkMode::kOpen) {
      Append(argv, {"-netdev", "user,id=network", "-device", "virtio-net-pci,netdev=network,romfile="});
    }
    return launch;
  }

  Status WriteInitramfs(const std::string& file, const std::string& init, const std::vector<Bind>& binds) const {
    ArchiveWriter archive = TRY(ArchiveWriter::Create(file, ArchiveWriter::Format::kInitramfs));
    for (const char* folder : {"cell", "cgroup", "dev", "disk", "files", "modules", "proc"}) {
      TRY(archive.Add({.path = folder, .mode = S_IFDIR | 0755}));
    }
    TRY(archive.Add({.path = "init", .mode = S_IFREG | 0700}, init));
    TRY(archive.Add({.path = "busybox", .mode = S_IFREG | 0755}, busybox_));
    for (size_t i = 0; i < modules_.size(); ++i) {
      TRY(archive.Add({.path = fmt::format("modules/{}.ko", i), .mode = S_IFREG | 0600}, modules_[i]));
    }
    TRY(archive.AddTree(ImageRoot(), "image"));
    for (size_t i = 0; i < binds.size(); ++i) {
      TRY(archive.AddTree(TRY(RealPath(binds[i].source)), fmt::format("files/{}", i)));
    }
    return archive.Close();
  }

  bool kvm_;
  GuestKernel kernel_;
  std::string busybox_;
  Strings modules_;
};

}  // namespace

std::unique_ptr<Backend> MakeQemuBackend(bool kvm) { return std::make_unique<QemuBackend>(kvm); }

}  // namespace cellcheck
