// A run removes what an earlier one left when its janitor was killed too, and nothing else.
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

// `hang ARGUMENT...` starts a run whose launcher never returns, and sets $owner, $janitor, $cell and $journal.
constexpr const char* kSweepPreamble = R"sh(
cellcheck=$1
export CELLCHECK_WORK_ROOT=$PWD/work
mkdir work
mkfifo started
hang() {
  "$cellcheck" run --start-timeout 100 --only fs.write_root.etc "$@" >/dev/null 2>&1 &
  owner=$!
  read -r cell <started
  read -r janitor _ <"/proc/$owner/task/$owner/children" || true
  journal=$(ls /run/.cellcheck-journal-* /run/user/*/.cellcheck-journal-* 2>/dev/null || true)
}
kill_both() {
  kill -KILL "$janitor" "$owner"
  wait "$owner" 2>/dev/null || true
  flock "$journal" true
}
sweep() { "$cellcheck" run --backend none --only net.metadata.ecs >/dev/null || true; }
)sh";

// The outer stage stands in for the machine, and has journals of its own.
Captured OnPretendMachine(const std::string& body, bool ordinary_user = false) {
  const Scratch scratch;
  scratch.Script("hang", "echo $$ >" + scratch / "started" + "\nexec sleep 100");
  const std::string program = scratch / "cellcheck";
  Must(Output({{"cp", CellcheckPath(), program}}));
  return Cellcheck({"stage", "--", scratch.Script("machine", kSweepPreamble + body), program},
                   {.folder = scratch.Path(), .ordinary_user = ordinary_user});
}

TEST(ALaterRun, LeavesALiveRunAndSweepsADeadOne) {
  for (const bool ordinary_user : {false, true}) {
    const Captured done = OnPretendMachine(R"sh(
hang -- ./hang
sweep
echo "live: $(ls work | wc -l)"
kill_both
echo "dead: $(ls work | wc -l)"
sweep
echo "swept: $(ls work | wc -l) $(find /run -name '.cellcheck-journal-*' | wc -l)")sh",
                                           ordinary_user);
    EXPECT_EQ(done.out, "live: 1\ndead: 1\nswept: 0 0\n") << done.err;
  }
}

TEST(ALaterRun, ThawsAndRemovesCgroupsAndMarkers) {
  SKIP_UNLESS(IsRoot(), "needs root for a cgroup");
  const Captured done = OnPretendMachine(R"sh(
groups() { find /sys/fs/cgroup -type d -name 'cellcheck-????????????'; }
mkdir data
hang --attach --decoy-dir "$PWD/data" --only 'fs.write_outside*' -- ./hang
marker=$(grep -o '/data/.cellcheck-[0-9a-f]*' <(sed 's,%2[Ff],/,g' "$journal") | head -1)
touch ".${marker:?}" data/real
for group in $(groups); do
  [ ! -e "$group/freezer.state" ] || { mkdir "$group/stage/cell"; echo "$cell" >"$group/stage/cell/cgroup.procs"; echo FROZEN >"$group/stage/cell/freezer.state"; }
done
kill_both
[ -z "$(groups)" ] || echo left
sweep
groups
ls -A data work)sh");
  EXPECT_EQ(done.out, "left\ndata:\nreal\n\nwork:\n") << done.err;
}

TEST(ALaterRun, TrustsNoJournalThatOthersCouldHaveWritten) {
  SKIP_UNLESS(IsRoot(), "needs root to give files away");
  const Captured done = OnPretendMachine(R"sh(
hang -- ./hang
kill_both
try() { sweep; ls work | wc -l; }
chmod 620 "$journal"; try; chmod 600 "$journal"
chown 54321 "$journal"; try; chown 0 "$journal"
ln "$journal" /run/kept; try; rm "$journal"
ln -s /run/kept "$journal"; try; rm "$journal"
cp -p /run/kept "$journal"; try
mv /run/kept "$journal"; try)sh");
  EXPECT_EQ(done.out, "1\n1\n1\n1\n1\n0\n") << done.err;
}

TEST(ALaterRun, RemovesOnlyWhatCellcheckMade) {
  SKIP_UNLESS(IsRoot(), "needs root to give files away");
  const Captured done = OnPretendMachine(R"sh(
hang -- ./hang
kill_both
name=cellcheck-0123456789ab
mkdir -p kept/{project,others/$name,behind/$name,linked}
chown 54321 kept/others/$name
ln -s behind kept/link
ln -s ../project kept/linked/$name
touch kept/project/file
cat >docker <<'END'
#!/bin/sh
echo "$@" >>"$0.log"
END
chmod +x docker
{
  for path in project others/$name link/$name linked/$name; do echo "tree path=$PWD/kept/$path whole=1"; done
  echo "cgroup path=$PWD/kept/behind/$name whole=1"
  echo "run arg=touch arg=$PWD/kept/ran whole=1"
  echo "run arg=gone arg=internal arg=clean-engine arg=/none arg=$name arg=users-volume arg=$PWD/docker whole=1"
} >>"$journal"
before=$(find kept)
sweep
diff <(echo "$before") <(find kept)
ls work
sort -u docker.log)sh");
  EXPECT_EQ(done.out,
            "image ls --quiet --filter label=cellcheck-0123456789ab\n"
            "network ls --quiet --filter label=cellcheck-0123456789ab\n"
            "ps --all --quiet --filter label=cellcheck-0123456789ab\n"
            "rmi -- cellcheck-0123456789ab\n"
            "volume ls --quiet --filter label=cellcheck-0123456789ab\n")
      << done.err;
}

}  // namespace
}  // namespace cellcheck
