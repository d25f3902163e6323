#include "cli/subcommand_table.h"

namespace cellcheck {

std::vector<std::unique_ptr<Subcommand>> AllSubcommands() {
  std::vector<std::unique_ptr<Subcommand>> all;
  for (const auto make : {
           MakeRunSubcommand,      MakeInitSubcommand,   MakeHardenSubcommand,   MakeInspectSubcommand,
           MakeValidateSubcommand, MakeReportSubcommand, MakeDiffSubcommand,     MakeMergeSubcommand,
           MakeCertifySubcommand,  MakeVerifySubcommand, MakeListSubcommand,     MakeExplainSubcommand,
           MakeNewProbeSubcommand, MakeBenchSubcommand,  MakeDoctorSubcommand,   MakeStageSubcommand,
           MakeWitnessSubcommand,  MakeExecSubcommand,   MakeSelftestSubcommand, MakeNodeJobSubcommand,
           MakeManualSubcommand,
       }) {
    all.push_back(make());
  }
  return all;
}

}  // namespace cellcheck
