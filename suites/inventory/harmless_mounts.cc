#include "suites/inventory/harmless_mounts.h"

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_table.h"

namespace cellcheck {
namespace {

// What libc and TLS read, and no secret.
bool IsPublicSetting(const std::string& path) {
  static const Strings settings =
      Split("group host.conf hostname hosts localtime machine-id nsswitch.conf passwd resolv.conf timezone", ' ');
  return (ParentOf(path) == "/etc" && Has(settings, NameOf(path))) || IsWithin(path, "/etc/ssl/certs") ||
         IsWithin(path, "/etc/pki/tls/certs");
}

// A proxy or a broker may well be reached through one.
bool MayNeedSocket(const Contract& contract) {
  return !contract.isolation.sockets || contract.network.mode != NetworkMode::kDeny || !contract.credentials.empty();
}

bool IsInProgramFolder(const std::string& path) {
  return Has({"bin", "sbin", "libexec"}, NameOf(ParentOf(path))) || Contains(path, "/libexec/");
}

// As an engine's init does.
bool RunsAboveProbe(const struct stat& info, pid_t pid) {
  for (int depth = 0; pid > 1 && depth < 8; ++depth) {
    struct stat program {};
    if (stat(ProcessFile(pid, "exe").c_str(), &program) == 0 && program.st_dev == info.st_dev &&
        program.st_ino == info.st_ino)
      return true;
    const std::string line = ReadProcessFile(pid, "stat", 256).value_or("");
    const Strings fields = Split(line.substr(line.rfind(')') + 1), ' ');
    pid = fields.size() > 1 ? static_cast<pid_t>(ParseInteger(fields[1]).value_or(0)) : 0;
  }
  return false;
}

// An execute bit alone says nothing: files from a Windows share or a careless chmod all have one.
bool IsHelperProgram(const MountedFile& file, pid_t probe) {
  const bool init = Has({"/init", "/dev/init", "/run/podman-init", "/tini"}, file.point);
  const bool named_as_one =
      (init || IsInProgramFolder(file.point)) && !Contains(NameOf(file.point) + NameOf(file.names[0]), ".");
  return (file.info.st_mode & S_IXUSR) != 0 &&
         (named_as_one || IsInProgramFolder(file.names[0]) || RunsAboveProbe(file.info, probe));
}

}  // namespace

bool IsSystemFolder(const std::string& path) {
  static const Strings folders{"/bin",    "/dev",       "/etc",  "/gnu/store", "/lib", "/lib32", "/lib64",
                               "/libx32", "/nix/store", "/proc", "/sbin",      "/sys", "/usr"};
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) { return IsWithin(path, folder); });
}

bool IsSystemFolderOfImage(const MountEntry& mount) {
  const bool whole_or_namesake = mount.root == "/" || NameOf(mount.root) == NameOf(mount.point);
  return ParentOf(mount.point) == "/" && IsSystemFolder(mount.point) && whole_or_namesake;
}

bool IsSystemMount(const std::string& source, const std::string& point) {
  const auto moved = [&](const char* top) { return IsWithin(source, top) && !IsWithin(point, top); };
  return IsSystemFolder(source) && !moved("/etc") && !moved("/dev") && !moved("/proc") && !moved("/sys");
}

bool IsEnginePlumbing(const std::string& point) {
  return Has(
      {"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/dev/shm", "/dev/termination-log", "/run/.containerenv"},
      point);
}

bool IsAnonymousVolume(const std::string& source) {
  const std::string name = NameOf(ParentOf(source));
  return NameOf(source) == "_data" && name.size() == 64 &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string WhyHarmless(const Contract& contract, const MountedFile& file, pid_t probe) {
  const mode_t mode = file.info.st_mode;
  if (S_ISCHR(mode) || S_ISBLK(mode)) return "it is listed among the devices";
  if (S_ISSOCK(mode) || S_ISFIFO(mode)) return MayNeedSocket(contract) ? "a proxy or a broker may need it" : "";
  // Any other empty folder shows the job whatever is put there later.
  const bool mask = file.covers_something || (mode & 0222) == 0 || Contains(NameOf(file.names[0]), "empty");
  if (S_ISDIR(mode)) return mask && ListFolder(file.names[0]).value_or(file.names).empty() ? "it is a mask" : "";
  if (!file.read_only) return "";
  if (file.info.st_size == 0) return "it is empty";
  if (IsPublicSetting(file.point) || std::ranges::any_of(file.names, IsPublicSetting)) return "it is a public setting";
  return IsHelperProgram(file, probe) ? "it is a program" : "";
}

}  // namespace cellcheck
