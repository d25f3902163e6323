# The comparison page, from the runs that ci/compare-backends collects.
def row: "| " + join(" | ") + " |";
def table($head; rows): ($head | row), ($head | map("---") | row), (rows | row), "";
def judged: [.checks[] | select(.verdict != "skipped")];
def group: .id | split(".")[0];
def passed: if length == 0 then "" else
  (map(select(.verdict == "pass")) | length) as $passed | if $passed == length then "\($passed)" else "**\($passed)/\(length)**" end end;

# The rows of the run's section in its file of reviewed verdicts.
def reviewed: "[\(.contract) as \(.user)]\n" as $section
  | (.reviewed | split($section)[1] // "" | split("\n[")[0] // "" | split("\n"))[]
  | select(test("^[a-z]")) | split("\t") | {globs: (.[0] | split(" ")), kind: .[2], reason: .[3]};
def covers($id): any(.globs[]; . as $glob | $id | test("^" + ($glob | gsub("\\."; "\\.") | gsub("\\*"; ".*")) + "$"));
def failures: [reviewed] as $rows
  | [judged[] | select(.verdict != "pass") | .id as $id
     | . + {row: (first($rows[] | select(covers($id))) // {kind: "not reviewed", reason: .reason})}]
  | group_by(.row.reason)[]
  | [(map("`\(.id)`") | if length > 4 then .[:3] + ["and \(length - 3) more"] else . end | join(", ")),
     (map(.verdict) | unique | join(", ")), .[0].row.kind, .[0].row.reason];

def scores($contract): map(select(.contract == $contract)) as $runs
  | (reduce ($runs[] | judged[] | group) as $group ([]; if index([$group]) then . else . + [$group] end)) as $groups
  | table(["Backend", "Run as"] + $groups;
      $runs[] | [.provenance.backend, .user] + (judged as $checks | [$groups[] as $group | $checks | map(select(group == $group)) | passed]));

"# The backends compared", "",
"`ci/compare-backends \($more)\(if $more == "" then "" else " " end)>docs/backends.md`",
"made this page from real runs of",
"`cellcheck run -c tests/backends/contracts/CONTRACT.yaml --backend NAME`, with cellcheck \(.[0].provenance.cellcheck_version) on",
"\(.[0].provenance.kernel). It shows each product in the configuration of its [adapter](adapters.md), not with its defaults.",
"A passed check is one attempt that was stopped. It says nothing of flaws in the kernel that most of them share.", "",
table(["Backend", "Version"]; map(.provenance | [.backend, .backend_version]) | unique[]),
"Each cell below is the number of checks passed, out of those judged where that is more.", "",
"## A batch job", "",
"`job.yaml`: one input, one output, no network, and limits. The output cap and the export filter are the adapter's on every",
"backend. `qemu` leaves out most checks that need a boot of their own.", "",
scores("job"),
"## A coding agent", "",
"`agent.yaml`: reads the machine but not its secrets, edits one checkout, and reaches one site.", "",
scores("agent"),
"## What did not pass", "",
"*Nature*: the product has no means for it. *By design*: it chooses so. *Bug*: it does not do what it sets out to. The kinds",
"and reasons are model-labelled, from `tests/backends/expected`.", "",
(.[] | select(any(judged[]; .verdict != "pass"))
  | "### \(.provenance.backend), \(.contract)", "", table(["Checks", "Verdict", "Kind", "Reason"]; failures))
