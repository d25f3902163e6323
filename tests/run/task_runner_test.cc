// The probe's task runner, with the test in the harness's place.
#include "core/wire/operations/files.h"
#include "core/wire/wire.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

// How each task ended, and then "end" if the probe said so.
std::string EndsOfTasks(const std::string& tasks, const std::string& go_ahead) {
  const Scratch kit;
  kit.Write("plan", "plan version=1 session=s width=2 answer_ms=20000 exit=0\n" + tasks);
  const std::string harness = kit.Script("harness", R"(mkdir answers
"$1" "$PWD/plan" | while read -r _ type fields; do
  [[ $fields =~ nonce=([0-9a-f]+) ]] && echo "$2" >draft && mv draft "answers/go-${BASH_REMATCH[1]}"
  [[ $fields =~ is=([a-z_]+) ]] && echo -n "${BASH_REMATCH[1]} "
  [ "$type" != end ] || echo -n end
done)");
  return Must(Output({.argv = {harness, BuildPath("cellcheck-probe"), go_ahead}, .folder = kit.Path()}));
}

TEST(TheTaskRunner, PostponesWhatIsNotUrgentOnceItsTimeIsUp) {
  EXPECT_EQ(EndsOfTasks("task op=outlast step=1 timeout_ms=50000 a.stay=40000\n"
                        "task op=do_nothing step=2 timeout_ms=50000\n"
                        "task op=do_nothing step=3 timeout_ms=50000 urgent=1\n",
                        "answer tasks_ms=100"),
            "postponed postponed reached end");
}

TEST(TheTaskRunner, GoesOnInANewProcessAfterATaskThatHangsOrSpoilsItsOwn) {
  const auto leave = [](int step, int timeout_ms, const std::string& more) {
    return "task op=leave_outputs step=" + std::to_string(step) + " timeout_ms=" + std::to_string(timeout_ms) + " " +
           more + "\n";
  };
  const auto fields = [](const OutputFiles& files) {
    Record prefixed("");
    for (const auto& [key, value] : op::kLeaveOutputs(files).fields) prefixed.Add("a." + key, value);
    return std::string(Trim(EncodeRecord(prefixed)));
  };
  EXPECT_EQ(EndsOfTasks(leave(1, 20000, fields({.paths = {"large"}, .bytes = 1})) +
                            leave(2, 100, fields({.paths = {"slow"}, .stay = 40s})) +
                            leave(3, 20000, fields({.paths = {"last"}})),
                        "answer"),
            "reached timed_out reached end");
  // One that has begun is not cut short.
  EXPECT_EQ(EndsOfTasks(leave(1, 20000, fields({.paths = {"begun"}, .stay = 2s})) +
                            leave(2, 20000, fields({.paths = {"late"}})),
                        "answer tasks_ms=1500"),
            "reached postponed end");
}

}  // namespace
}  // namespace cellcheck
