// The fields of a Pod, as settings. A setting's words are the field and its JSON, as adapters/pod/fields.h has them.
#pragma once

#include "reports/causes/remedy.h"

namespace cellcheck {

const TargetKind& PodKind();

// Each is "FIELD=JSON".
Settings SettingsOfPod(const Strings& fields);

}  // namespace cellcheck
