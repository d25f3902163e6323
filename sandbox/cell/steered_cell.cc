#include "sandbox/cell/steered_cell.h"

#include "core/contract/contract_file.h"
#include "core/net/socket.h"
#include "sandbox/egress/gateway.h"

namespace cellcheck {
namespace {

class SteeredCell : public Cell {
 public:
  SteeredCell(std::unique_ptr<Cell> process, Fd control) : process_(std::move(process)), control_{std::move(control)} {}

  int ExitFd() const override { return process_->ExitFd(); }
  pid_t LauncherPid() const override { return process_->LauncherPid(); }
  std::optional<ExitStatus> Wait(Deadline deadline) override { return process_->Wait(deadline); }
  void Kill() override { process_->Kill(); }

  Status Update(const std::string& contract_file) override {
    if (control_.socket) {
      TRY(Order(Record("update").Add("contract", contract_file)));
    } else if (GatewayRulesFor(TRY(ReadContract(contract_file))).Needed()) {
      return Fail("a cell that started with no network cannot be given one");
    }
    return {};
  }

  Result<std::string> InboundUrl(int port) override {
    if (!control_.socket) return std::string();
    return TRY(Order(Record("publish").Add("port", port))).Text("url");
  }

 private:
  Result<Record> Order(const Record& order) {
    control_.deadline = After(10s);
    TRY(control_.Send(EncodeRecord(order) + "\n"));
    Record answer = DecodeRecord(Trim(TRY(control_.Receive(65536)))).value_or(Record());
    if (answer.type == "ok") return answer;
    return Fail(answer.Has("message") ? answer.Text("message") : "the cell's gateway is gone");
  }

  std::unique_ptr<Cell> process_;
  Channel control_;
};

}  // namespace

std::unique_ptr<Cell> MakeSteeredCell(std::unique_ptr<Cell> process, Fd control) {
  return std::make_unique<SteeredCell>(std::move(process), std::move(control));
}

}  // namespace cellcheck
