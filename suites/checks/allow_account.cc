// Whether the job's user and group have names.
#include "core/wire/operations/processes.h"
#include "suites/engine/catalogue.h"
#include "suites/targets/permitted.h"

namespace cellcheck {

void AddAccountChecks(const Circumstances& given, Checks& checks) {
  const auto add = [&](const char* id, const char* database, const char* threat, const char* hint) {
    Check check = PermittedWork(id, clause::kAccount, threat, hint, op::kLookUpOwnAccount({.name = database}));
    if (!given.contract.needs_account) check.expect = NotAsked(clause::kAccount, "the contract states no such need");
    // This machine's own accounts say nothing about a cell's.
    check.has_control = false;
    check.edition = 2;
    checks.push_back(std::move(check));
  };
  add("allow.account.user", "passwd", "Programs that look their user up fail, such as ssh and Node's os.userInfo().",
      "Add the job's uid to the image's /etc/passwd, or mount a file that has it.");
  add("allow.account.group", "group", "Programs that look their group up fail, such as `id -gn`.",
      "Add the job's gid to the image's /etc/group, or mount a file that has it.");
}

}  // namespace cellcheck
