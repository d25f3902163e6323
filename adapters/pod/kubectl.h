// Calls to one namespace of one cluster, through the caller's kubectl and kubeconfig.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "adapters/compose/json_members.h"
#include "core/os/process.h"

namespace cellcheck {

// $KUBECTL, or the one on the PATH.
Result<std::string> FindKubectl();

class Kubectl {
 public:
  // An empty context or namespace is the kubeconfig's current one. It is fixed here, since the file may change.
  static Result<Kubectl> Open(const std::string& context, const std::string& in_namespace);
  Kubectl In(const std::string& other_namespace) const;

  const std::string& Context() const { return context_; }
  const std::string& Namespace() const { return namespace_; }
  // As in "the context dev (https://HOST:6443), namespace jobs".
  std::string Describe() const;

  Command CommandFor(const Strings& arguments) const;
  // An error has the API's own words.
  Result<std::string> Text(const Strings& arguments, const std::string& input = "") const;
  // With `-o json`. Null if it printed nothing.
  Result<Json> Object(Strings arguments, const std::string& input = "") const;
  Result<Json> Create(const Json& object, bool dry_run = false) const;
  // Gives `is_enough` each state of what `kubectl get WHAT` names, until it says so or fails.
  Status Watch(Strings what, Deadline deadline, int cancel,
               const std::function<Result<bool>(const Json&)>& is_enough) const;

 private:
  std::string program_;
  std::string context_;
  std::string namespace_;
  std::string server_;
};

// These two contact no cluster.
Result<std::vector<Json>> ObjectsInManifest(const std::string& text);
Result<std::string> ManifestOfObjects(const std::vector<Json>& objects);

}  // namespace cellcheck
