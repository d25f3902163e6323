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
Status DropPrivileges(const Policy::Privileges& kept);

}  // namespace cellcheck
