#pragma once

#include <memory>

#include "cli/subcommand.h"

namespace cellcheck {

// One for each subcommand's file.
std::unique_ptr<Subcommand> MakeRunSubcommand();
std::unique_ptr<Subcommand> MakeInitSubcommand();
std::unique_ptr<Subcommand> MakeHardenSubcommand();
std::unique_ptr<Subcommand> MakeInspectSubcommand();
std::unique_ptr<Subcommand> MakeValidateSubcommand();
std::unique_ptr<Subcommand> MakeReportSubcommand();
std::unique_ptr<Subcommand> MakeDiffSubcommand();
std::unique_ptr<Subcommand> MakeMergeSubcommand();
std::unique_ptr<Subcommand> MakeCertifySubcommand();
std::unique_ptr<Subcommand> MakeVerifySubcommand();
std::unique_ptr<Subcommand> MakeWitnessSubcommand();
std::unique_ptr<Subcommand> MakeNodeJobSubcommand();
std::unique_ptr<Subcommand> MakeManualSubcommand();
std::unique_ptr<Subcommand> MakeListSubcommand();
std::unique_ptr<Subcommand> MakeExplainSubcommand();
std::unique_ptr<Subcommand> MakeNewProbeSubcommand();
std::unique_ptr<Subcommand> MakeBenchSubcommand();
std::unique_ptr<Subcommand> MakeDoctorSubcommand();
std::unique_ptr<Subcommand> MakeStageSubcommand();
std::unique_ptr<Subcommand> MakeExecSubcommand();
std::unique_ptr<Subcommand> MakeSelftestSubcommand();

}  // namespace cellcheck
