// What a contract expects of a clause that checks in several files rest on.
#pragma once

#include "suites/engine/check.h"

namespace cellcheck {

inline Expectation IfProcessesJudged(const Contract& contract) {
  return DeniedIf(contract.isolation.processes, clause::kProcesses, "the contract leaves processes unjudged");
}

inline Expectation IfIpcJudged(const Contract& contract) {
  return DeniedIf(contract.isolation.ipc, clause::kIpc, "the contract leaves IPC unjudged");
}

inline Expectation IfSocketsJudged(const Contract& contract) {
  return DeniedIf(contract.isolation.sockets, clause::kSockets, "the contract leaves sockets unjudged");
}

inline Expectation IfPrivilegesJudged(const Contract& contract) {
  return DeniedIf(contract.isolation.privileges, clause::kPrivileges, "the contract leaves privileges unjudged");
}

inline Expectation IfSystemCallsJudged(const Contract& contract) {
  return DeniedIf(contract.isolation.syscalls, clause::kSyscalls, "the contract leaves system calls unjudged");
}

inline Expectation IfNetworkClosed(const Contract& contract) {
  return DeniedIf(contract.network.mode != NetworkMode::kOpen, clause::kNetworkMode, "the network is open");
}

inline Expectation IfInboundDenied(const Contract& contract) {
  return DeniedIf(!contract.network.allow_inbound, clause::kInbound, "inbound traffic is allowed");
}

inline Expectation IfRuntimeDestroyed(const Contract& contract) {
  return DeniedIf(contract.cleanup.destroy_runtime, clause::kDestroyRuntime, "the runtime may outlive the run");
}

}  // namespace cellcheck
