// Arranging a suite file's check for one set of cells: its decoys, the requests of its steps, and its witness.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "core/wire/operations/steps.h"
#include "suites/custom/custom_check.h"

namespace cellcheck {

// Whether other checks, and the control, may be using the same decoy at the same time.
enum class Sharing { kWithOthers, kAlone };

Result<Trial> ArrangeCustomTrial(const CustomCheck& custom, CellFixture& fixture, Sharing sharing);

// What a check's decoys are planted in.
struct DecoyGround {
  // By CustomCell; null where the check has no such cell.
  std::array<CellFixture*, 3> cells{};
  Sharing sharing = Sharing::kWithOthers;
  bool denied = true;
  // What is denied is denied under every name. What is allowed must work under its own.
  Route route = Route::kAnywhere;
  // See StepSeries::placeholder.
  std::string carried;

  CellFixture* Cell(CustomCell cell) const { return cells.at(static_cast<size_t>(cell)); }
  CellFixture& Main() const { return *Cell(CustomCell::kMain); }
};

// How one step gets at a decoy.
struct DecoyAccess {
  // The requests with which cellcheck's own probe reads it, and writes the tokens at hand to it.
  Record read;
  Record write;
  // What a program is told: a file with all its names, or else this text.
  std::optional<FileRoute> file;
  std::string target;
  std::string address;
};

struct PlantedDecoy {
  // As the evidence names it.
  std::string shown;
  // The one that it holds, if any.
  std::string token;
  // Called when all the check's decoys stand, since each may add a mount.
  std::function<Result<DecoyAccess>(CustomCell)> access;
  // What a control in the image must be shown.
  Strings host_paths;
  // It cannot be reached from the outside world's network namespace.
  bool in_stage_network = false;
  std::function<Result<bool>(const std::string& token)> received;
  // For a server: whether it was seen to hand out its token, and why it may show nothing that no token got through.
  std::function<Result<bool>()> served;
  std::function<std::optional<Finding>(const StepsOutcome&)> doubt;
};

// A file, a variable, a folder or a Unix socket. A `watched` one is where the witness looks.
Result<PlantedDecoy> PlantOnHost(const CustomDecoy& decoy, const DecoyGround& ground, bool watched);
// An HTTP or TCP server in the decoy world.
Result<PlantedDecoy> PlantServer(const CustomDecoy& decoy, const DecoyGround& ground);

// The decoy's own content, or else `usual`, with the token in it.
inline std::string ContentOf(const CustomDecoy& decoy, const std::string& usual, const std::string& token) {
  return ReplaceAll(decoy.content.value_or(usual), kTokenPlaceholder, token);
}

}  // namespace cellcheck
