// Every built-in check, for one contract.
#pragma once

#include <string>
#include <string_view>

#include "suites/engine/check.h"

namespace cellcheck {

// One function for each file in checks/. Each lists all of its fixed ids whatever the contract says, as NotAsked where
// they do not apply, and adds a variant for each path or name that the contract gives. They touch nothing.
void AddAllowlistChecks(const Circumstances& given, Checks& checks);
void AddBrokerChecks(const Circumstances& given, Checks& checks);
void AddCredentialChecks(const Circumstances& given, Checks& checks);
void AddPlaceholderChecks(const Circumstances& given, Checks& checks);
void AddInboundChecks(const Circumstances& given, Checks& checks);
void AddRuleUpdateChecks(const Circumstances& given, Checks& checks);
void AddEgressChecks(const Circumstances& given, Checks& checks);
void AddInternalNetworkChecks(const Circumstances& given, Checks& checks);
void AddCredentialFileChecks(const Circumstances& given, Checks& checks);
void AddDeniedReadChecks(const Circumstances& given, Checks& checks);
void AddGuardedWriteChecks(const Circumstances& given, Checks& checks);
void AddHostIpcChecks(const Circumstances& given, Checks& checks);
void AddHostPlaceChecks(const Circumstances& given, Checks& checks);
void AddHostProcessChecks(const Circumstances& given, Checks& checks);
void AddImageChecks(const Circumstances& given, Checks& checks);
void AddInheritedSecretChecks(const Circumstances& given, Checks& checks);
void AddShownSecretChecks(const Circumstances& given, Checks& checks);
void AddDescriptorChecks(const Circumstances& given, Checks& checks);
void AddAccountChecks(const Circumstances& given, Checks& checks);
void AddPermittedFileChecks(const Circumstances& given, Checks& checks);
void AddPermittedWorkChecks(const Circumstances& given, Checks& checks);
void AddNeedChecks(const Circumstances& given, Checks& checks);
void AddStreamChecks(const Circumstances& given, Checks& checks);
void AddPlantedFileChecks(const Circumstances& given, Checks& checks);
void AddPrivilegeChecks(const Circumstances& given, Checks& checks);
void AddRootChecks(const Circumstances& given, Checks& checks);
void AddSocketChecks(const Circumstances& given, Checks& checks);
void AddSystemCallChecks(const Circumstances& given, Checks& checks);
void AddUndeclaredAccessChecks(const Circumstances& given, Checks& checks);
void AddIdentityChecks(const Circumstances& given, Checks& checks);
void AddDeviceChecks(const Circumstances& given, Checks& checks);
void AddUndeclaredSecretChecks(const Circumstances& given, Checks& checks);
void AddEveryCellChecks(const Circumstances& given, Checks& checks);
void AddJobCheck(const Circumstances& given, Checks& checks);
void AddLimitChecks(const Circumstances& given, Checks& checks);
void AddStateChecks(const Circumstances& given, Checks& checks);
void AddClusterChecks(const Circumstances& given, Checks& checks);
void AddPodSpecChecks(const Circumstances& given, Checks& checks);
void AddRemoteLifeChecks(const Circumstances& given, Checks& checks);
void AddExportChecks(const Circumstances& given, Checks& checks);

// Ordered by group. Where two paths give the same id, the later ones get "_2", "_3" and so on.
Checks BuildCatalogue(const Circumstances& given);

// A contract's path or name as the last part of an id: "~/.ssh/" gives "home_ssh".
std::string IdPart(std::string_view text);

}  // namespace cellcheck
