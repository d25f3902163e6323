// The inside half of the inventory. It runs alone, before the cell's other tasks.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/process_view.h"
#include "core/wire/operations/common.h"
#include "core/wire/protocol.h"
#include "probes/capabilities.h"
#include "probes/inventory/parts.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

Status ListIdentity(InsideView& view) {
  uid_t real_user = 0, effective_user = 0, saved_user = 0;
  gid_t real_group = 0, effective_group = 0, saved_group = 0;
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getresuid(&real_user, &effective_user, &saved_user) != 0 ||
      getresgid(&real_group, &effective_group, &saved_group) != 0 ||
      getgroups(static_cast<int>(groups.size()), groups.data()) < 0) {
    return FailErrno("reading the ids");
  }
  view.ids = {{real_user, effective_user, saved_user},
              {real_group, effective_group, saved_group},
              {groups.begin(), groups.end()}};
  const int no_new_privs = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
  if (no_new_privs < 0) return FailErrno("reading no_new_privs");
  view.powers = {.no_new_privs = no_new_privs == 1, .seccomp = prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0};
  for (const char* set : {"effective", "permitted", "inheritable", "bounding", "ambient"})
    view.powers.capabilities.push_back(static_cast<int64_t>(TRY(ReadCapabilities(set))));
  return {};
}

Status ListNetwork(const InventoryQuestions& questions, InsideView& view) {
  for (const std::string& line : Split(ReadSmallFile("/etc/resolv.conf").value_or(""), '\n')) {
    const Strings words = Split(ReplaceAll(line, "\t", " "), ' ');
    if (words.size() > 1 && words[0] == "nameserver") view.network.resolvers.push_back(words[1]);
  }
  if (questions.host_sees_network) return {};
  view.network.links = TRY(LinksOf("/proc"));
  view.network.routes = TRY(RoutesOf("/proc"));
  return {};
}

Result<Observation> TakeInventory(const InventoryRequest& request) {
  const InventoryQuestions questions = TRY(ReadInventoryQuestions());
  InsideView view{.working_folder = CurrentFolder().value_or("/")};
  const auto take = [&](const char* part, const Status& listed) {
    if (!listed) view.gaps.push_back({part, listed.error().message});
  };
  take(part::kIdentity, ListIdentity(view));
  take(part::kVariables, ListVariables(view));
  take(part::kDevices, ListKernelFiles(view));
  take(part::kNetwork, ListNetwork(questions, view));
  take(part::kMounts, ListMountContents(request, questions, view));
  if (!questions.host_sees_namespaces) view.namespaces = NamespacesOf("/proc/self").value_or(Strings{});
  return Reached().InPieces(Encode(std::move(view)));
}

// For a check that is made from the host, and still needs a cell that started.
Observation AnnouncePresence(const Nothing& /*request*/) { return Reached(); }

}  // namespace

Result<InventoryQuestions> ReadInventoryQuestions() {
  const std::string path = JoinPath(JoinPath(KitFolder(), kKitAnswers), kInventoryAnswer);
  if (!Exists(path)) return InventoryQuestions{};
  const std::optional<Record> asked = DecodeRecord(Trim(TRY(ReadFile(path))));
  if (!asked) return Fail("the harness's questions cannot be read");
  return Decode<InventoryQuestions>(*asked);
}

Operations InventoryOperations() {
  return {
      {op::kTakeInventory, TakeInventory, Operation::Needs::kNothing},
      {op::kAnnouncePresence, AnnouncePresence, Operation::Needs::kNothing, Operation::Runs::kAsFiber},
  };
}

}  // namespace cellcheck
