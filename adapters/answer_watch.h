// For a cell that cannot see the live kit: the answers that the harness has put there, each once.
#pragma once

#include <string>

#include "core/os/files.h"
#include "core/os/path.h"
#include "core/wire/protocol.h"

namespace cellcheck {

class AnswerWatch {
 public:
  explicit AnswerWatch(const std::string& kit) : folder_(JoinPath(kit, kKitAnswers)) {}

  Strings TakeNew() {
    Strings names = ListFolder(folder_).value_or(Strings());
    std::erase_if(names, [&](const std::string& name) { return Has(taken_, name); });
    Append(taken_, names);
    return names;
  }

 private:
  std::string folder_;
  Strings taken_;
};

}  // namespace cellcheck
