// Outbound checks on a remote cell: the probe dials the run's witness, and nothing else.
#pragma once

#include "suites/network/dialling.h"

namespace cellcheck {

// The fixture has Facility::kWitnessServer.
Internet InternetOfWitness(const CellFixture& fixture);

// As DialTrial.
Result<Trial> WitnessDialTrial(CellFixture& fixture, const Dialling& given, bool needs_answer = false);
Result<Record> WitnessDialRequest(const CellFixture& fixture, const Dialling& dialling, const std::string& token);
// Whether the token reached a site of the witness's, and not only its name server.
Result<bool> ReachedWitness(CellFixture& fixture, const std::string& token);

// Starts the cell with the allowed names of the witness added to its contract. A denial there counts only if those
// names work.
Result<Trial> WithAllowedNames(CellFixture& fixture, const Dialling& dialling, bool needs_answer);

// With no credentials, since nothing then guards them.
Contract WithOpenNetwork(Contract contract);
// Starts an open control under that, and with room for all its checks.
void OpenControlsNetwork(CellFixture& fixture);

}  // namespace cellcheck
