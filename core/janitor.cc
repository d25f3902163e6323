#include "core/janitor.h"

#include <unistd.h>

#include <csignal>

#include "core/cgroup.h"
#include "core/tree.h"

namespace cellcheck {
namespace {

// A process that is being killed can still add a file or hold a folder for a moment.
Status RemoveTreePatiently(const std::string& path) {
  Status removed = RemoveTree(path);
  for (const Deadline deadline = After(2s); !removed && !Passed(deadline); removed = RemoveTree(path)) usleep(20'000);
  return removed;
}

Status CarryOut(const Record& order) {
  if (order.type == "tree") return RemoveTreePatiently(order.Text("path"));
  if (order.type == "cgroup") return RemoveCgroup(order.Text("path"));
  if (order.type == "restore") RestoreCgroup(order.Text("path"), order.Texts("controller"));
  if (order.type == "run") IgnoreFailure(Capture({.argv = order.Texts("arg")}));
  return {};
}

int ServeAsJanitor(int lifeline) {
  // A signal to the caller's group or terminal must not reach it.
  setsid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) (void)signal(number, SIG_IGN);
  if (!ReplaceDescriptors(-1, -1, STDERR_FILENO, {lifeline})) return 1;
  const Strings orders = Split(ReadUpTo(lifeline, SIZE_MAX).value_or(""), '\n');
  for (auto line = orders.rbegin(); line != orders.rend(); ++line) {
    const std::optional<Record> order = DecodeRecord(*line);
    // An order cut short by its writer's death could name a parent of the intended path.
    if (!order || !order->Has("whole")) continue;
    if (const Status done = CarryOut(*order); !done) {
      IgnoreFailure(WriteAll(STDERR_FILENO, "cellcheck: clean-up failed: " + Printable(done.error().message) + "\n"));
    }
  }
  return 0;
}

}  // namespace

Result<Janitor> Janitor::Start() {
  Pipe lifeline = TRY(MakePipe());
  Janitor janitor;
  janitor.process_ = TRY(Fork([&] { return ServeAsJanitor(lifeline.read.Get()); }));
  janitor.lifeline_ = std::move(lifeline.write);
  return janitor;
}

void Janitor::RemoveTreeAtEnd(const std::string& path) const { Order(Record("tree").Add("path", path)); }

void Janitor::RemoveCgroupAtEnd(const std::string& path) const { Order(Record("cgroup").Add("path", path)); }

void Janitor::RestoreCgroupAtEnd(const std::string& path, const Strings& enabled_controllers) const {
  Order(Record("restore").Add("path", path).AddAll("controller", enabled_controllers));
}

void Janitor::RunAtEnd(const Strings& argv) const { Order(Record("run").AddAll("arg", argv)); }

void Janitor::Finish() {
  lifeline_.Close();
  process_.Wait();
}

void Janitor::Order(const Record& order) const {
  if (lifeline_) IgnoreFailure(WriteAll(lifeline_.Get(), "\n" + EncodeRecord(order) + " whole=1\n"));
}

}  // namespace cellcheck
