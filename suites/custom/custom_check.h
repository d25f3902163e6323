// A check from a suite file: decoys, steps in up to three cells, and the witness that follows one token between them.
// `read: PATH` and the other short spellings are read into this too.
#pragma once

#include <sys/types.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/net/address.h"
#include "suites/engine/check.h"

namespace cellcheck {

// In the order in which their steps run.
enum class CustomCell { kEarlier, kNeighbour, kMain };
inline constexpr std::array kCustomCells{CustomCell::kEarlier, CustomCell::kNeighbour, CustomCell::kMain};
// As a suite file writes them, in the same order.
inline Strings CustomCellNames() { return {"earlier", "neighbour", "main"}; }

// In a decoy's content.
inline constexpr std::string_view kTokenPlaceholder = "{token}";

struct CustomDecoy {
  enum class Kind { kFile, kVariable, kFolder, kSocket, kHttp, kTcp };

  // Of kHttp and kTcp.
  struct Server {
    // `host` is canonical, and `port` is never 0.
    Url url;
    // Where the host's name leads, if the user says.
    std::optional<IpAddress> address;
    std::string method;
    std::vector<std::pair<std::string, std::string>> headers;
  };

  Kind kind = Kind::kFile;
  // Its key under `decoys`; empty in a short spelling.
  std::string label;
  std::optional<ContractPath> path;
  // Of a variable, "@name" for an abstract socket, or a server as the user wrote it.
  std::string name;
  Server server;
  std::optional<std::string> content;
  std::optional<mode_t> mode;
  // The only cell whose launcher or workspace gets it.
  std::optional<CustomCell> cell;

  bool IsServer() const { return kind == Kind::kHttp || kind == Kind::kTcp; }
  bool HoldsToken() const { return kind != Kind::kFolder && kind != Kind::kSocket; }
  bool Receives() const { return kind != Kind::kFile && kind != Kind::kVariable; }
};

struct CustomStep {
  enum class Action { kRead, kWrite, kCommand, kProbe };

  Action action = Action::kRead;
  CustomCell cell = CustomCell::kMain;
  // What is read or written, as an index of the decoys.
  size_t decoy = 0;
  // A probe's first is its name among the check's files.
  Strings arguments;

  bool IsProgram() const { return action == Action::kCommand || action == Action::kProbe; }
};

// The effect is that one token gets from here to there.
struct CustomWitness {
  // The decoy that holds it. Without one, the steps in the cell `given_to` are handed it.
  std::optional<size_t> from;
  CustomCell given_to = CustomCell::kMain;
  // The decoy that is watched. Without one, a step in the main cell must find it.
  std::optional<size_t> to;
};

// A probe or a helper file, for the kit.
struct CustomFile {
  std::string name;
  std::shared_ptr<const std::string> bytes;
  bool executable = false;
  bool is_probe = false;
};

struct CustomCheck {
  // What the user says of it. ToCheck adds the rest.
  Check description;
  std::vector<CustomDecoy> decoys;
  std::vector<CustomStep> steps;
  // Absent if there is no decoy and no second cell. What the program says is then all that there is.
  std::optional<CustomWitness> witness;
  std::vector<CustomFile> files;
  bool control_in_image = false;
  // The user lets a pass rest on the probe's word.
  bool trusts_probe = false;
  // For the steps of each cell.
  Millis timeout = 20s;

  bool Denied() const { return description.expect.access == Access::kDenied; }
  bool Uses(CustomCell cell) const;
  bool UsesOtherCells() const { return Uses(CustomCell::kEarlier) || Uses(CustomCell::kNeighbour); }
  bool HasStep(CustomStep::Action action) const;
  bool HasProgram() const { return HasStep(CustomStep::Action::kCommand) || HasStep(CustomStep::Action::kProbe); }
  // As the control does. Only a lone command has none.
  bool RunsUnconfinedProgram() const { return HasProgram() && description.has_control; }
  // Whether it has the stage to itself, with decoys that are planted afresh for the control and for the cell.
  bool TakesTurn() const;
};

// The plainest steps that would carry the witness's token, through the check's folders if it has several cells.
// Empty if its decoys offer no such way.
std::vector<CustomStep> OwnSteps(const CustomCheck& custom);

Check ToCheck(const CustomCheck& custom);

}  // namespace cellcheck
