#include "adapters/engine/private_dockerd.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

// The `opt` plugin would create /opt/containerd on the machine.
constexpr const char* kContainerdSettings = R"(version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
)";

Result<Child> StartDaemon(const Strings& argv, const std::string& log_file, const std::function<bool()>& ready) {
  const Fd log = TRY(Open(log_file, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  Child daemon = TRY(Spawn({.argv = argv, .folder = "/"}, {.out = log.Get(), .err = log.Get()}));
  for (const Deadline deadline = After(60s); !ready();) {
    if (!daemon.Wait(After(20ms)) && !Passed(deadline)) continue;
    Tail said(600);
    said.Add(ReadFile(log_file).value_or(""));
    return Fail(fmt::format("a private {} did not start: {}", argv[0], Printable(Trim(said.Text()))));
  }
  return daemon;
}

}  // namespace

Result<PrivateDockerd> PrivateDockerd::Start(const std::string& folder, const std::string& run_folder) {
  TRY(FindProgram("dockerd"));
  TRY(MakeFolders(folder, 0711));
  const auto file = [&](const char* name) { return JoinPath(folder, name); };
  const auto run = [&](const char* name) { return JoinPath(run_folder, name); };
  TRY(CreateFile(file("containerd.toml"), kContainerdSettings));
  TRY(CreateFile(file("daemon.json"), "{}\n"));
  // Before version 23 it writes a key there, whatever its data root.
  if (IsFolder("/etc/docker") && mount("tmpfs", "/etc/docker", "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") != 0) {
    return FailErrno("covering /etc/docker in the stage");
  }

  PrivateDockerd daemon;
  daemon.address_ = "unix://" + run("dockerd.sock");
  daemon.containerd_ = TRY(StartDaemon({"containerd", "--config", file("containerd.toml"), "--root", file("containerd"),
                                        "--state", run("containerd"), "--address", run("containerd.sock")},
                                       file("containerd.log"), [&] { return Exists(run("containerd.sock")); }));
  const auto answers = [&] {
    return Exists(run("dockerd.sock")) && Output({.argv = {"docker", "--host", daemon.address_, "version"}});
  };
  daemon.dockerd_ = TRY(StartDaemon(
      {"dockerd", "--config-file", file("daemon.json"), "--host", daemon.address_, "--containerd",
       run("containerd.sock"), "--data-root", file("data"), "--exec-root", run("exec"), "--pidfile", run("dockerd.pid"),
       "--exec-opt", "native.cgroupdriver=cgroupfs", "--group", "0", "--log-level", "warn"},
      file("dockerd.log"), answers));
  return daemon;
}

void PrivateDockerd::Stop() {
  for (Child* daemon : {&dockerd_, &containerd_}) {
    daemon->Signal(SIGTERM);
    daemon->Wait(After(3s));
    *daemon = Child();
  }
}

}  // namespace cellcheck
