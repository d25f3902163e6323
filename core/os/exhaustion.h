// Running out of memory or threads ourselves, which must never be taken for something that a sandbox did.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cellcheck {

// By default each thread reserves over 100 MB of address space. Call it before the first one starts.
void SpareAddressSpace();

// From now on, a failed allocation or an uncaught exception ends the process after a call of `tell`, which must not
// allocate.
void OnFatalTrouble(void (*tell)(std::string_view cause));

// Says so if this process has come close to its address-space limit, where a C library may have failed in silence.
std::optional<std::string> AddressSpaceShortage();

}  // namespace cellcheck
