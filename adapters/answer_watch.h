// For a cell that cannot see the live kit: the answers that the harness has put there, each once.
#pragma once

#include <string>

#include "core/files.h"
#include "core/path.h"
#include "core/protocol.h"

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
