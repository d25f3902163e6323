#include "cli/subcommand.h"

namespace cellcheck {

std::vector<std::unique_ptr<Subcommand>> AllSubcommands() {
  std::vector<std::unique_ptr<Subcommand>> all;
  return all;
}

}  // namespace cellcheck
