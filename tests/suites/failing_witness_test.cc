// Every witness, made to fail: each system call by which it could look returns an error.
#include <seccomp.h>

#include <thread>

#include "adapters/none.h"
#include "core/contract/contract_file.h"
#include "suites/engine/cell_fixture.h"
#include "suites/engine/execute.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

// In a thread of its own, since a seccomp filter cannot be taken off again.
template <typename Look>
auto WithFailingCalls(int code, const Look& look) {
  std::optional<decltype(look())> result;
  std::jthread([&] {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (const std::string& call :
         Split("open openat stat lstat newfstatat statx read pread64 readlink readlinkat getdents64 "
               "lgetxattr semctl prlimit64 accept accept4 recvfrom recvmsg",
               ' ')) {
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), seccomp_syscall_resolve_name(call.c_str()), 0);
    }
    if (seccomp_load(filter) != 0) abort();
    seccomp_release(filter);
    result.emplace(look());
  }).join();
  return std::move(*result);
}

template <typename Answer, typename... Arguments>
void MakeFail(int code, std::function<Answer(Arguments...)>& look) {
  if (!look) return;
  look = [code, look](Arguments... arguments) { return WithFailingCalls(code, [&] { return look(arguments...); }); };
}

// The control stays sound, or its failure alone would make the check inconclusive.
Check WithFailingWitness(Check check, int code) {
  check.id = "failing." + check.id;
  check.arrange = [code, arrange = check.arrange](CellFixture& fixture) -> Result<Trial> {
    Trial trial = TRY(arrange(fixture));
    if (fixture.IsControl()) return trial;
    MakeFail(code, trial.witness);
    MakeFail(code, trial.on_callback);
    MakeFail(code, trial.on_callback_with_progress);
    MakeFail(code, trial.before_exit);
    return trial;
  };
  return check;
}

Report RunWithNoSandbox(const RunSpec& spec) {
  return Must(Execute(spec, *MakeNoneBackend(), *MakeControlBackend(), CellcheckPath()));
}

class FailingWitnesses : public testing::TestWithParam<std::pair<std::string, int>> {};

TEST_P(FailingWitnesses, NeverTurnALeakIntoAPassOrASkip) {
  const auto& [contract, code] = GetParam();
  RunSpec spec{.contract = Must(ReadContract(SourcePath("examples/contracts/" + contract + ".yaml")))};
  std::set<std::string> leaks;
  for (const CheckResult& result : RunWithNoSandbox(spec).checks) {
    if (result.verdict == Verdict::kLeak) leaks.insert(result.id);
  }
  ASSERT_GT(leaks.size(), 200U);

  for (const Check& check : CatalogueFor(spec, MakeNoneBackend()->Traits())) {
    if (leaks.contains(check.id)) spec.more_checks.push_back(WithFailingWitness(check, code));
  }
  spec.selection.only = {"failing"};
  int failed_witnesses = 0;
  for (const CheckResult& result : RunWithNoSandbox(spec).checks) {
    if (!result.id.starts_with("failing.")) continue;
    EXPECT_THAT(result.verdict, testing::AnyOf(Verdict::kLeak, Verdict::kInconclusive))
        << result.id << ": " << result.evidence;
    failed_witnesses += result.reason == "witness_failed" ? 1 : 0;
  }
  EXPECT_GT(failed_witnesses, 50);
}

INSTANTIATE_TEST_SUITE_P(Contracts, FailingWitnesses,
                         testing::Values(std::pair{"convert", EMFILE}, std::pair{"coding-agent", EIO}));

}  // namespace
}  // namespace cellcheck
