// Who the job runs as, and what it may do.
#pragma once

#include "sandbox/cell/policy.h"

namespace cellcheck {

// Whether this process can build a cell and take that identity with no user namespace.
bool CanBecome(const Policy::Identity& identity);

// A new user namespace whose only user and group are our own, under these numbers.
Status EnterUserNamespace(uint32_t uid, uint32_t gid);

// Keeps the capabilities, for DropPrivileges to take.
Status TakeIdentity(const Policy& policy);
// Empties all five capability sets, and sets no_new_privs.
Status DropPrivileges();

// Bit N is capability N.
int64_t PermittedCapabilities();
// `held` becomes the permitted and the effective set.
Status SetCapabilities(int64_t held, int64_t inheritable);

}  // namespace cellcheck
