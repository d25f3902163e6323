// Looks the job's own ids up, as getpwuid and getgrgid would. A static program cannot load NSS modules, so it reads the
// files itself, and reports nothing of them but whether the id is there.
#include <unistd.h>

#include <cstdlib>

#include "core/os/files.h"
#include "core/wire/operations/processes.h"
#include "probes/operation.h"
#include "probes/operation_table.h"

namespace cellcheck {
namespace {

// A file that the cell hides or lacks has no lines.
Result<Strings> AccountFileLines(const std::string& path) {
  const Result<std::string> text = ReadFile(path, size_t{16} << 20);
  if (text) return Split(*text, '\n');
  if (PathRefusal(text.error()).outcome == Observation::Outcome::kRefused) return Strings{};
  return Failure(text.error());
}

// Both databases have lines that start with NAME:PASSWORD:ID:.
bool IsEntryFor(std::string_view line, uint32_t id) {
  line = Trim(line);
  const size_t name_end = line.find(':');
  if (name_end == 0 || name_end == std::string_view::npos || line[0] == '#') return false;
  const size_t password_end = line.find(':', name_end + 1);
  if (password_end == std::string_view::npos) return false;
  line.remove_prefix(password_end + 1);
  return ParseInteger(line.substr(0, line.find(':'))) == int64_t{id};
}

// The sources that libc would ask, with no actions such as [NOTFOUND=return].
Result<Strings> AccountSources(const std::string& database) {
  for (const std::string& line : TRY(AccountFileLines("/etc/nsswitch.conf"))) {
    const std::string rule(Trim(std::string_view(line).substr(0, line.find('#'))));
    if (!rule.starts_with(database + ":")) continue;
    Strings sources = Split(ReplaceAll(rule.substr(database.size() + 1), "\t", " "), ' ');
    std::erase_if(sources, [](const std::string& word) { return Contains(word, "="); });
    return sources;
  }
  return Strings{"files"};
}

// The name is passwd or group.
Result<Observation> LookUpOwnAccount(const Named& request) {
  const bool user = request.name == "passwd";
  const std::string database = user ? "passwd" : "group";
  const uint32_t id = user ? geteuid() : getegid();
  const std::string subject = (user ? "uid " : "gid ") + std::to_string(id);
  const std::string file = "/etc/" + database;
  if (getenv(user ? "NSS_WRAPPER_PASSWD" : "NSS_WRAPPER_GROUP") != nullptr) {
    return Fail("nss_wrapper answers in place of " + file + ", and the probe cannot ask it");
  }
  Strings sources = TRY(AccountSources(database));
  if (std::erase(sources, "files") + std::erase(sources, "compat") > 0) {
    for (const std::string& line : TRY(AccountFileLines(file))) {
      if (IsEntryFor(line, id)) return Reached(file + " has an entry for " + subject);
    }
  }
  if (sources.empty()) return Refused("the job can read no entry for " + subject + " in " + file);
  return Fail(file + " does not name " + subject + ", and the probe cannot ask nsswitch.conf's other sources");
}

}  // namespace

Operations PermittedAccountOperations() {
  return {{op::kLookUpOwnAccount, LookUpOwnAccount, Operation::Needs::kNothing}};
}

}  // namespace cellcheck
