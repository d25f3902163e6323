// The steps that the sandbox calls through a table, so that selftest can swap one for a faulty one of its own.
// This is the only seam. To audit the sandbox, read `steps.name(...)` as a call to the function that it is set to here.
#pragma once

#include <functional>

#include "core/os/janitor.h"
#include "sandbox/broker/broker.h"
#include "sandbox/broker/task_tokens.h"
#include "sandbox/cell/inheritance.h"
#include "sandbox/cell/init.h"
#include "sandbox/cell/namespaces.h"
#include "sandbox/cell/privileges.h"
#include "sandbox/cell/root.h"
#include "sandbox/cell/syscall_filter.h"
#include "sandbox/egress/placeholders.h"
#include "sandbox/egress/proxy.h"
#include "sandbox/export/export.h"
#include "sandbox/supervisor/watch.h"

namespace cellcheck {

class Steps {
 public:
  static const Steps& Sound() {
    static const Steps sound;
    return sound;
  }
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;

  std::function<decltype(Janitor::Start)> start_janitor = Janitor::Start;
  std::function<decltype(StartInNewPidNamespace)> start_init = StartInNewPidNamespace;
  std::function<decltype(MakeCellNetwork)> make_network = MakeCellNetwork;
  std::function<decltype(JoinCellNetwork)> join_network = JoinCellNetwork;
  std::function<decltype(UnshareIpc)> unshare_ipc = UnshareIpc;
  std::function<decltype(UnshareUts)> unshare_uts = UnshareUts;
  std::function<decltype(EnterNewRoot)> enter_root = EnterNewRoot;
  std::function<decltype(LeaveTerminal)> leave_terminal = LeaveTerminal;
  std::function<decltype(LeaveKeyring)> leave_keyring = LeaveKeyring;
  std::function<decltype(WipeCommandLine)> wipe_command_line = WipeCommandLine;
  std::function<decltype(WipeEnvironment)> wipe_environment = WipeEnvironment;
  std::function<decltype(MakeUndumpable)> make_undumpable = MakeUndumpable;
  std::function<decltype(CloseAllBut)> close_descriptors = CloseAllBut;
  std::function<decltype(DropPrivileges)> drop_privileges = DropPrivileges;
  std::function<decltype(LoadSyscallFilter)> load_filter = LoadSyscallFilter;
  std::function<decltype(StopCell)> stop_cell = StopCell;
  std::function<decltype(KillCellProcesses)> kill_processes = KillCellProcesses;
  std::function<decltype(KillInit)> kill_init = KillInit;

  std::function<decltype(TakeOutput)> take_output = TakeOutput;
  std::function<decltype(RecordOf)> record_of = RecordOf;
  std::function<decltype(ExportVolume)> export_volume = ExportVolume;
  std::function<Result<TreeSnapshot>(const Volume&, ContractPath::Base)> list_volume = &Volume::AtEnd;
  std::function<decltype(IsHostileName)> is_hostile_name = IsHostileName;
  std::function<decltype(RoomAfter)> room_after = RoomAfter;
  std::function<decltype(ExportedMode)> exported_mode = ExportedMode;

  std::function<void(EgressRules&, const Contract::Network&)> update_rules = &EgressRules::Adopt;
  std::function<std::string(const EgressRules&, const std::string&, uint16_t)> name_refusal = &EgressRules::NameRefusal;
  std::function<std::string(const EgressRules&, const std::string&)> relay_refusal = &EgressRules::RelayRefusal;
  std::function<decltype(LinkAddresses)> own_addresses = LinkAddresses;
  std::function<decltype(AddressesToCheck)> addresses_to_check = AddressesToCheck;
  std::function<decltype(ConnectToAny)> connect = ConnectToAny;
  std::function<decltype(InspectsTunnel)> inspects_tunnel = InspectsTunnel;
  std::function<decltype(ForwardOneRequest)> forward = ForwardOneRequest;
  std::function<decltype(EndsTls)> ends_tls = EndsTls;
  std::function<decltype(TlsStream::Connect)> connect_tls = TlsStream::Connect;
  std::function<decltype(SwapPlaceholders)> swap_placeholders = SwapPlaceholders;
  std::function<decltype(CarryRequest)> carry = CarryRequest;

  std::function<decltype(PostToIssuer)> post_to_issuer = PostToIssuer;
  std::function<decltype(AllowsAction)> allows_action = AllowsAction;
  std::function<decltype(Redact)> redact = Redact;

 private:
  // Nothing else can make a table that is not const. ci/check-layering keeps this name inside suites/selftest.
  friend struct MutantCell;
  Steps() = default;
};

}  // namespace cellcheck
