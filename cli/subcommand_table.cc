#include "cli/subcommand_table.h"

namespace cellcheck {

std::vector<std::unique_ptr<Subcommand>> AllSubcommands() {
  std::vector<std::unique_ptr<Subcommand>> all;
  all.push_back(MakeRunSubcommand());
  for (const auto make : {
           MakeListSubcommand,
           MakeExplainSubcommand,
           MakeNewProbeSubcommand,
           MakeBenchSubcommand,
           MakeDoctorSubcommand,
           MakeStageSubcommand,
           MakeExecSubcommand,
       }) {
    all.push_back(make());
  }
  return all;
}

}  // namespace cellcheck
