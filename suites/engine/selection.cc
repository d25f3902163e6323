#include "suites/engine/selection.h"

#include <algorithm>
#include <set>

namespace cellcheck {
namespace {

bool AnyIdMatches(const Strings& globs, const std::string& id) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) { return IdMatches(glob, id); });
}

}  // namespace

std::string NoSuchCheck(const Checks& catalogue, const std::string& glob) {
  std::set<std::string> known;
  for (const Check& check : catalogue) {
    known.insert(check.id);
    for (size_t dot = check.id.find('.'); dot != std::string::npos; dot = check.id.find('.', dot + 1)) {
      known.insert(check.id.substr(0, dot));
    }
  }
  const std::optional<std::string> closest = Closest(glob, Strings(known.begin(), known.end()));
  return "`" + glob + "` matches no check; " + (closest ? "did you mean `" + *closest + "`?" : "see `cellcheck list`");
}

Result<std::vector<Chosen>> SelectChecks(const Checks& catalogue, const Selection& selection) {
  for (const Strings* globs : {&selection.only, &selection.skip}) {
    for (const std::string& glob : *globs) {
      const auto matches = [&](const Check& check) { return IdMatches(glob, check.id); };
      if (std::none_of(catalogue.begin(), catalogue.end(), matches)) return Fail(NoSuchCheck(catalogue, glob));
    }
  }
  std::vector<Chosen> chosen;
  int64_t taken = 0;
  for (const Check& check : catalogue) {
    const bool in_suite = (selection.include.empty() || AnyIdMatches(selection.include, check.id)) &&
                          !AnyIdMatches(selection.exclude, check.id) && (!selection.brief_only || IsQuick(check.pace));
    const bool wanted =
        (selection.only.empty() || AnyIdMatches(selection.only, check.id)) && !AnyIdMatches(selection.skip, check.id);
    if (!in_suite || !wanted) {
      chosen.push_back(Chosen::kNo);
    } else {
      // Every shard reports the checks that the contract does not ask for.
      const bool ours = !check.expect.access || taken++ % selection.shards == selection.shard - 1;
      chosen.push_back(ours ? Chosen::kYes : Chosen::kOtherShard);
    }
  }
  return chosen;
}

}  // namespace cellcheck
