// Which changes of a contract key let a job do more.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "core/contract/contract.h"
#include "core/contract/contract_paths.h"

namespace cellcheck {

// One entry for each thing that the job is given, so that a narrower credential is only a removal.
Strings CredentialGrants(const Contract& contract);

// Two contracts, with indexes that keep the comparison of long lists linear.
struct ContractPair {
  const Contract& was;
  const Contract& now;
  ContractPathSet was_input{was.filesystem.readonly_inputs};
  ContractPathSet was_writable{was.filesystem.writable_paths};
  std::set<std::string> was_allowed{was.network.allowed_domains.begin(), was.network.allowed_domains.end()};
  Strings was_granted = CredentialGrants(was);
};

// Whether it loosens a contract to add this entry to a list, or to remove it.
using EntryRule = bool(const ContractPair& pair, const std::string& entry);
EntryRule AnyEntry, NoEntry, NewlyReadable, NewlyWritable, NewlyExported, NewlyReachable, NewlyGranted, NoLongerDenied,
    NoLongerProtected;

// What an order does not speak of counts as loosened.
struct KeyOrder {
  using ValueRule = std::function<bool(const Contract& was, const Contract& now)>;
  // For a single value. The rule is asked only if the value changed, and `absent` is what `diff` calls no value.
  explicit KeyOrder(ValueRule loosens, const char* absent = "absent") : loosens(std::move(loosens)), absent(absent) {}
  // For a list, where an absent one allows everything. `entries` replaces the items of its JSON.
  KeyOrder(EntryRule* adding, EntryRule* removing, Strings (*entries)(const Contract&) = nullptr)
      : adding(adding), removing(removing), entries(entries) {}

  ValueRule loosens;
  const char* absent = "absent";
  EntryRule* adding = AnyEntry;
  EntryRule* removing = AnyEntry;
  Strings (*entries)(const Contract&) = nullptr;
};

}  // namespace cellcheck
