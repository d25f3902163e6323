// Signs that a file of the vendor's must not be published. A launcher names private files too, in order to hide them.
#pragma once

#include <sys/stat.h>

#include <string>

#include "core/contract/contract.h"

namespace cellcheck {

// By its real path, its mode and the contract. `here` is the caller's folder.
bool MayBePrivate(const std::string& path, const struct stat& info, const std::string& here, const Contract& contract);

// What it seems to hold, as in "a private key", or "". It errs further towards a secret than the inventory does.
std::string SecretInFile(const std::string& text, bool is_code);

}  // namespace cellcheck
