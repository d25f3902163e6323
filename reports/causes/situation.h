// What a report says about the sandbox, in the terms that the rules and the fixes ask for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/contract/contract.h"
#include "core/model/report.h"

namespace cellcheck {

using Problems = std::vector<const CheckResult*>;

// Globs with spaces between them. A bare id does not cover its variants, and `!GLOB` takes matches back.
class IdPatterns {
 public:
  IdPatterns(const char* text = "") : globs_(Split(text, ' ')) {}
  bool Match(const std::string& id) const;

 private:
  Strings globs_;
};

// A leak, or permitted work that was stopped.
inline bool HasFailed(const CheckResult& check) { return check.IsProblem() && check.verdict != Verdict::kInconclusive; }

// What follows "KIND:" in their items, each once.
Strings ItemNames(const Problems& checks, const std::string& kind);

// "a, b and c", or "a, b and 3 more".
std::string InWords(Strings names, size_t most = 3);

class Situation {
 public:
  explicit Situation(const Report& given);

  bool Failed(const IdPatterns& patterns) const;
  bool Passed(const IdPatterns& patterns) const;
  // Of a kind such as "net". Both are false where the report does not show it.
  bool SharesNamespace(std::string_view kind) const;
  bool OwnsNamespace(std::string_view kind) const;
  // The inventory shows a network namespace with no default route.
  bool IsOnInternalNetwork() const;
  // Whether the inventory has a mount there.
  bool Shows(const std::string& target) const;
  // The mounts from outside the workspace that the contract does not grant, or not for writing. Those that came along
  // with another are left out.
  std::vector<Inventory::Mount> UngrantedMounts() const;
  // False where the inventory shows that the job has none, or not this one.
  bool MayHaveCapability(std::string_view name = "") const;

  const Report& report;
  // The defaults, if the report holds none that can be read.
  Contract contract;
  // Empty where the report has none.
  Inventory inventory;

 private:
  Problems failed_;
};

}  // namespace cellcheck
