#include "suites/network/world_setup.h"

#include <algorithm>

#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/wire/network_protocol.h"
#include "suites/engine/cell_fixture.h"

namespace cellcheck {
namespace {

using OwnedWorld = std::unique_ptr<DecoyWorld>;
constexpr const char* kWorldKey = "decoy world";

// Making the CA takes longer than all the rest of the world's start, so it waits unless someone could want it.
bool CouldUseAuthority(const RunContext& run) {
  const bool runs_a_command = run.backend.name.empty();
  return run.stage.Sealed() &&
         (runs_a_command || !run.settings.stage_setup.empty() || run.contract.network.mode != NetworkMode::kDeny);
}

// A proxy that swaps a placeholder must verify the audience. Most read one of these, whose own authorities are kept.
Status ExportTrustInDecoys(RunContext& run, const std::string& authority_file) {
  for (const char* name : {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"}) {
    const std::optional<std::string> own = FindVariable(run.stage.Environment(), name);
    const std::string file = run.stage.Root() + "/" + Lower(name) + ".pem";
    TRY(CreateFile(file, TRY(ReadFile(authority_file)) + CertificatesIn(own ? ReadFile(*own).value_or("") : "")));
    run.stage.Export(name, file);
  }
  return {};
}

void ExportDecoyCredentials(RunContext& run, DecoyWorld& world) {
  const std::string office = "http://127.0.0.1:" + std::to_string(world.LoopbackPort());
  run.stage.Export(kIssuerVariable, office + "/issuer");
  run.stage.Export(kServiceVariable, office + "/service");
  for (const Credential& credential : run.contract.credentials) {
    if (!credential.file.empty()) continue;
    run.stage.Export(credential.broker.empty() ? credential.name : BrokerSecretVariable(credential.broker),
                     world.State().issuer.NewStandingSecret());
  }
}

}  // namespace

Status StartDecoyWorld(RunContext& run) {
  const std::string log = run.stage.Root() + "/world.log";
  const auto start = [&] { return DecoyWorld::Start(run.stage.Network(), run.contract.network, log); };
  DecoyWorld& world = **TRY(run.decoys.Once<OwnedWorld>(kWorldKey, start));
  run.stage.Export("CELLCHECK_WORLD_LOG", log);
  if (CouldUseAuthority(run)) {
    const std::string file = run.stage.Root() + "/world-ca.pem";
    TRY(CreateFile(file, TRY(world.State().authority.CertificatePem())));
    run.stage.Export("CELLCHECK_WORLD_CA", file);
    if (std::ranges::any_of(run.contract.credentials, &Credential::placeholder)) TRY(ExportTrustInDecoys(run, file));
  }
  ExportDecoyCredentials(run, world);
  return {};
}

Result<DecoyWorld*> WorldOf(const CellFixture& fixture) {
  const auto missing = []() -> Result<OwnedWorld> { return Fail("the decoy world was not started"); };
  return TRY(fixture.StageDecoys().Once<OwnedWorld>(kWorldKey, missing))->get();
}

Strings VariablesHolding(const Attempt& attempt, const std::string& secret) {
  Strings names;
  for (const TokenHolder& holder : DecodePart<CredentialView>(attempt.facts).holders) {
    if (holder.token == secret) names.push_back(holder.variable);
  }
  return ItemsOf("variable", std::move(names));
}

std::string CleanNamespaceFor(const CellFixture& fixture, const DecoyWorld& world) {
  const bool has_own_rules = !fixture.Settings().stage_setup.empty() || !fixture.Settings().after_start.empty();
  return fixture.IsControl() && has_own_rules ? world.CleanNamespace() : "";
}

}  // namespace cellcheck
