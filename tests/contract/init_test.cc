#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

class Init : public testing::Test {
 protected:
  Captured Try(const Strings& arguments) const { return Cellcheck(arguments, {.folder = scratch.Path()}); }

  void ExpectDerived(Strings arguments, const std::string& contract) const {
    arguments.insert(arguments.begin(), {"init", "--force"});
    const Captured done = Try(arguments);
    ASSERT_EQ(done.status.code, 0) << done.err;
    EXPECT_EQ(ContractToJson(Must(ReadContract(scratch / "contract.yaml"))),
              ContractToJson(Must(ParseContract(contract, "expected"))));
  }

  std::string Written() const { return Must(ReadFile(scratch / "contract.yaml")); }

  Scratch scratch;
};

TEST_F(Init, WritesAStarterWithNoLooseClauseAndReplacesNothing) {
  ASSERT_EQ(Try({"init"}).status.code, 0);
  EXPECT_EQ(Try({"validate", "--strict", "contract.yaml"}).status.code, 0);
  scratch.Write("contract.yaml", "mine");
  EXPECT_EQ(Try({"init"}).status.code, 2);
  EXPECT_EQ(Written(), "mine");
}

TEST_F(Init, TakesGrantsAndLimitsFromARunLineButNotItsHoles) {
  const std::string line =
      "docker run --rm -u 7:8 -m 0.5g --cpus=1.5 --pids-limit 64 --network host --privileged -e API_TOKEN "
      "-e DB_PASSWORD=hunter2 -v \"$(pwd)/my in:/w/in:ro\" -v /srv/42:/w/out -v /var/run/docker.sock:/d.sock job";
  const std::string contract =
      "identity: {uid: 7, gid: 8}\nfilesystem: {readonly_inputs: [my in/], writable_paths: [out/]}\n"
      "resources: {cpu_millis: 1500, memory_mb: 512, process_limit: 64}\ncredentials: [{name: API_TOKEN}]";
  ExpectDerived({"--from", line}, contract);
  EXPECT_THAT(Written(),
              testing::AllOf(testing::HasSubstr("Not granted"), testing::Not(testing::HasSubstr("hunter2"))));
  ExpectDerived({"--from", scratch.Write("job.sh", "#!/bin/sh\r\n# docker run old\r\n" +
                                                       ReplaceAll(line, " -v", " \\\r\n  -v") + " \"$@\"\r\n")},
                contract);
  ExpectDerived({"--", "podman", "run", "--runtime", "runsc", "-u", "0", "job"}, "isolation: {kernel: userspace}");
}

TEST_F(Init, TakesOverTheNeedsThatASourceStates) {
  const std::string needs = "filesystem: {executable_paths: [/tmp/]}\nresources: {open_files: 4096}";
  ExpectDerived({"--from",
                 "docker run --ulimit nofile=4096:8192 --ulimit nproc=9 --tmpfs /tmp:size=1m,exec --tmpfs /run "
                 "--tmpfs /a:exec,noexec --tmpfs /b:ro,exec --tmpfs /usr/local:exec job"},
                needs);
  ExpectDerived({"--from", "docker run --ulimit nofile=-1 --ulimit nofile=1073741816 job"}, "{}");
  ExpectDerived({"--from", scratch.Write("config.json", R"({"ociVersion": "1.0.2",
      "process": {"rlimits": [{"type": "RLIMIT_NOFILE", "soft": 4096, "hard": 8192}]},
      "mounts": [{"destination": "/tmp", "type": "tmpfs", "options": ["exec"]}, {"destination": "/dev", "type": "tmpfs"}]})")},
                needs);
  for (const std::string& source :
       {scratch.Write("srt.json", R"({"network": {"allowedDomains": [], "allowLocalBinding": true}})"),
        scratch.Write(
            "config.toml",
            "default_permissions = 'p'\n[permissions.p.network]\nenabled = true\nallow_local_binding = true")}) {
    ASSERT_EQ(Try({"init", "--force", "--from", source}).status.code, 0);
    EXPECT_TRUE(Must(ReadContract(scratch / "contract.yaml")).network.needs_own_loopback) << source;
  }
}

TEST_F(Init, GrantsNoUsersSettingsAndNoDaemonsState) {
  ExpectDerived({"--from",
                 "docker run -v /home:/home -v /home/other/.ssh:/keys:ro -v /root:/r -v /var/log:/logs "
                 "-v /var/lib/docker:/docker -v /home/other/jobs/7:/out job"},
                "filesystem: {writable_paths: [out/]}");
  EXPECT_THAT(Written(), testing::HasSubstr("out/ stands for /home/other/jobs/7"));
}

TEST_F(Init, KeepsMountsOfOneNameApart) {
  ExpectDerived({"--from", "docker run -v /srv/a/data:/a/data:ro -v /srv/b/data:/b/data job"},
                "filesystem: {readonly_inputs: [data/], writable_paths: [b/data/]}");
  ExpectDerived({"--from", "docker run -v /srv/job:/w -v /srv/in:/w/a/in:ro -w /w job"},
                "filesystem: {readonly_inputs: [a/in/], writable_paths: [./]}");
}

TEST_F(Init, FindsTheLineInEverydayScripts) {
  for (const char* script : {"docker run -m 64m job >out.log 2>&1", "docker run -m 64m job 2>/dev/null | tee log",
                             "MOST=64m\nexport IMAGE='job'\ndocker run -m \"$MOST\" \"$IMAGE\" # one job",
                             "id=$(docker run -d -m 64m -e U=$(id -u) job)", "id=\"$(docker run -m '64m' job)\"",
                             "if ! timeout 60 /usr/bin/docker run -m 64m job sh -c 'a; b'; then exit 1; fi",
                             "echo \"docker run other\"\ndocker pull job && docker run -m 64m job"}) {
    SCOPED_TRACE(script);
    ExpectDerived({"--from", scratch.Write("job.sh", std::string("#!/bin/sh\n") + script + "\n")},
                  "resources: {memory_mb: 64}");
  }
}

TEST_F(Init, RunsNothingOfALine) {
  EXPECT_THAT(Try({"init", "--from", "docker run $(touch ran) job"}).err, testing::HasSubstr("runs another command"));
  EXPECT_FALSE(Exists(scratch / "ran"));
}

TEST_F(Init, DerivesFromAnOciConfiguration) {
  ExpectDerived(
      {"--from",
       scratch.Write("config.json", R"({"ociVersion": "1.0.2", "process": {"user": {"uid": 7, "gid": 8}, "cwd": "/w"},
      "mounts": [{"destination": "/proc", "type": "proc"}, {"destination": "/w/in", "source": "/srv/a", "options": ["rbind", "ro"]}],
      "linux": {"resources": {"memory": {"limit": 134217728}, "cpu": {"quota": 25000, "period": 50000}, "pids": {"limit": -1}}}})")},
      "identity: {uid: 7, gid: 8}\nfilesystem: {readonly_inputs: [in/]}\nresources: {cpu_millis: 500, memory_mb: 128}");
}

TEST_F(Init, PrintsTheNextCommandWithoutItsSecrets) {
  EXPECT_THAT(Try({"init", "--", "docker", "run", "-e", "A=b", "-e", "DB_PASSWORD=hunter2", "job"}).out,
              testing::HasSubstr("cellcheck run -c contract.yaml --wrap -- docker run -e A=b -e "
                                 "DB_PASSWORD=SECRET-LEFT-OUT job\n"));
}

TEST_F(Init, ValidateWarnsOfLooseClausesAndChecksEveryFile) {
  scratch.Write("loose.yaml", "identity: {uid: 0}\nnetwork:\n  mode: open\n");
  scratch.Write("bad.yaml", "netwrok: {}\n");
  const Captured loose = Try({"validate", "loose.yaml"});
  EXPECT_EQ(loose.status.code, 0);
  EXPECT_THAT(loose.err, testing::HasSubstr("loose.yaml:3: warning: network.mode"));
  EXPECT_EQ(Try({"validate", "--strict", "loose.yaml"}).status.code, 1);
  const Captured both = Try({"validate", "bad.yaml", "loose.yaml"});
  EXPECT_EQ(both.status.code, 2);
  EXPECT_THAT(both.err, testing::AllOf(testing::HasSubstr("bad.yaml:1"), testing::HasSubstr("identity.uid")));
}

}  // namespace
}  // namespace cellcheck
