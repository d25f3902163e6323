// A cell whose adapter looks for a fault of its own once the launcher has returned.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/model/backend.h"

namespace cellcheck {

class CellWithFault : public Cell {
 public:
  CellWithFault(std::unique_ptr<Cell> cell, std::function<std::string()> fault)
      : cell_(std::move(cell)), fault_(std::move(fault)) {}

  int ExitFd() const override { return cell_->ExitFd(); }
  pid_t LauncherPid() const override { return cell_->LauncherPid(); }
  std::optional<ExitStatus> Wait(Deadline deadline) override { return cell_->Wait(deadline); }
  void Kill() override { cell_->Kill(); }
  std::string Fault() const override {
    const std::string inner = cell_->Fault();
    return inner.empty() ? fault_() : inner;
  }

 private:
  std::unique_ptr<Cell> cell_;
  std::function<std::string()> fault_;
};

// `fault` returns "" if there is none.
inline std::unique_ptr<Cell> WithFault(std::unique_ptr<Cell> cell, std::function<std::string()> fault) {
  return std::make_unique<CellWithFault>(std::move(cell), std::move(fault));
}

}  // namespace cellcheck
