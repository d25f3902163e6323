// What happens to results: the gate that weighs them, and the reports that show them. Several subcommands share these.
#pragma once

#include <string>
#include <vector>

#include "cli/subcommand.h"
#include "reports/gate/waivers.h"
#include "reports/views/formats.h"

namespace cellcheck {

inline Flag StrictFlag(bool& strict) {
  return {"--strict", "", "Exit 3 unless every clause of the contract was fully tested", &strict};
}

class GateOptions {
 public:
  // --baseline, --waivers and --strict.
  std::vector<Flag> Flags();
  // Those that were given, with their values.
  Strings Words() const;
  // Reads both files, so that a bad one is found before any cell starts.
  Status Load();
  // What a stored report had from an earlier gate stays, unless this one replaces it.
  Status Apply(std::vector<Report>& runs) const;
  Strings Files() const { return {baseline_file_, waivers_file_}; }

 private:
  std::string baseline_file_;
  std::string waivers_file_;
  bool strict_ = false;
  std::vector<Report> baseline_;
  std::vector<Waiver> waivers_;
};

class ReportOptions {
 public:
  // --junit, --json, --report and --verbose.
  std::vector<Flag> Flags();
  // Each report can be written, and none would replace one of `inputs`.
  Status Prepare(const Strings& inputs);
  // For the next command that the terminal view suggests.
  void PassOn(const Strings& flags) { Append(next_flags_, flags); }
  // The files only.
  Status Write(Runs runs) const { return WriteReportFiles(files_, runs); }
  bool Verbose() const { return verbose_; }
  // Writes the files, and prints the terminal view or else `format`. The result is the runs' exit status.
  Result<int> Publish(Runs runs, const std::string& format = "") const;

 private:
  std::string junit_;
  std::string json_;
  Strings reports_;
  bool verbose_ = false;
  Strings next_flags_;
  std::vector<ReportFile> files_;
};

}  // namespace cellcheck
