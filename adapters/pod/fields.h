// The fields of a workload that bear on isolation, by the names that causes and `harden` use.
//
// A name is a path in the Pod's spec, or starts with `container.` for the job's container. `volumes[NAME]` is a volume
// with its `mountPath` in that container, `env[NAME]` one of its variables, and `NetworkPolicy` a deny-all policy.
#pragma once

#include "adapters/pod/manifest.h"

namespace cellcheck {

// "FIELD=JSON" for each that is set.
Strings FieldsOf(Manifest manifest);

// A null value removes it.
void SetField(Manifest& manifest, const std::string& field, Json value);

}  // namespace cellcheck
