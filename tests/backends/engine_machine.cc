#include "tests/backends/engine_machine.h"

#include "core/os/files.h"
#include "reports/views/json.h"

namespace cellcheck {
namespace {

constexpr const char* kMachineFunctions = R"sh(
touch /run/docker.sock && mount --bind "$SANDBOX_SOCKET" /run/docker.sock
check() { cellcheck run -c contract.yaml --json "$1.json" "${@:2}" >"$1.log" 2>&1 || true; }
image() {
  if [ ! -d image/bin ]; then
    mkdir -p image/bin image/etc && cp "$(command -v busybox)" image/bin/busybox && chmod -R a+rX image
    for program in cat env rm sh sleep su touch; do ln -s busybox image/bin/$program; done
    printf 'root:x:0:0::/:/bin/sh\njob:x:10001:10001::/:/bin/sh\n' >image/etc/passwd
    printf 'root:x:0:\njob:x:10001:\n' >image/etc/group
  fi
  local changes=()
  for change in "${@:2}"; do changes+=(--change "$change"); done
  tar -C image -c . | docker import "${changes[@]}" - "$1" >/dev/null
}
own_podman() {
  mkdir /run/own && mount -t tmpfs own /run/own
  for folder in lib cache; do
    mkdir /run/own/$folder /run/own/$folder-work
    mount -t overlay -o lowerdir=/var/$folder,upperdir=/run/own/$folder,workdir=/run/own/$folder-work own /var/$folder
  done
  mkdir -p "$PWD" && mount --no-canonicalize --bind /proc/$$/cwd "$PWD"
  printf '[storage]\ndriver="overlay"\ngraphroot="/run/own/root"\nrunroot="/run/own/run"\n' >storage.conf
  cat >containers.conf <<END
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[network]
network_config_dir = "/run/own/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
END
  export CONTAINERS_STORAGE_CONF=$PWD/storage.conf CONTAINERS_CONF=$PWD/containers.conf
}
)sh";

}  // namespace

Captured BesideDaemon(const std::string& program, Millis timeout) {
  return Cellcheck({"stage", "--stage-setup", SourcePath("examples/driver/start-service"), "--", program},
                   {.timeout = timeout});
}

void EngineMachine::SetUp() {
  SKIP_UNLESS(IsRoot() && HasProgram("dockerd") && HasProgram("busybox") && IsFolder(kCurrentTools),
              "run ci/install-backends, as root");
}

void EngineMachine::OnMachine(const std::string& script) const {
  const std::string whole =
      project_.Script("script", "cd " + project_.Path() + "\nPATH=" + BuildPath("") +
                                    ":$PATH\ncurrent=" + kCurrentTools + kMachineFunctions + script);
  const Captured machine = BesideDaemon(whole, 500s);
  EXPECT_TRUE(machine.status.Succeeded()) << machine.out << machine.err;
}

RunOutcome EngineMachine::Outcome(const std::string& name) const {
  const std::string log = ReadFile(project_ / (name + ".log")).value_or("");
  RunOutcome outcome{.report = Must(While(log, ReadReport(project_ / (name + ".json"))))};
  outcome.process.out = log;
  return outcome;
}

std::string EngineMachine::Text(const std::string& file) const { return Must(ReadFile(project_ / file)); }

std::string UntestedReasons(const RunOutcome& run) {
  return Join(MapEach(run.report.untested, &UntestedPart::reason), "\n");
}

}  // namespace cellcheck
