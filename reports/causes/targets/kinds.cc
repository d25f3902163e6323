// Which kind of target a run tested, and its settings.
#include "reports/causes/targets/kinds.h"

#include <fmt/core.h>

#include "reports/causes/targets/bubblewrap.h"
#include "reports/causes/targets/pod.h"

namespace cellcheck {
namespace {

constexpr int64_t kSpareId = 10001;

// From "28.2.2", or from "20.10.24 (client 28.2.2)".
int64_t ClientVersionIn(std::string_view version) {
  constexpr std::string_view kMark = "client ";
  if (const size_t mark = version.find(kMark); mark != std::string_view::npos)
    version.remove_prefix(mark + kMark.size());
  return ParseInteger(version.substr(0, version.find('.'))).value_or(0);
}

Definition DefinitionInLine(const Provenance& run) {
  if (run.pod) return {.kind = &PodKind(), .settings = SettingsOfPod(run.pod->fields)};
  if (run.backend.starts_with("docker compose")) return {.kind = &ComposeKind(), .guessed = true};
  if (const Result<RunLine> line = ParseRunLine(run.launcher)) {
    return {.kind = line->product == "podman" ? &PodmanKind() : &DockerKind(), .settings = line->options};
  }
  if (const Result<BubblewrapLine> line = ParseBubblewrapLine(run.launcher))
    return {.kind = &BubblewrapKind(), .settings = line->settings, .profile = "filter.bpf"};
  return {};
}

}  // namespace

Definition DefinitionOf(const Situation& situation) {
  const Provenance& run = situation.report.provenance;
  Definition definition = DefinitionInLine(run);
  // A dev container's `runArgs` are Docker's options too.
  if (Has(run.flags, "--like") || Has(run.flags, "--devcontainer")) {
    definition = {.kind = Contains(run.backend, "podman") ? &PodmanKind() : &DockerKind(), .guessed = true};
  }
  if (Has(run.flags, "--agent")) definition = {.kind = &AgentKind()};
  definition.client_version = ClientVersionIn(run.backend_version);
  if (definition.guessed) definition.settings = GuessSettings(situation, *definition.kind);
  return definition;
}

bool CanHarden(const Provenance& provenance) { return DefinitionInLine(provenance).kind != nullptr; }

FixRows InFrontOf(FixRows own, const FixRows& inherited) {
  own.insert(own.end(), inherited.begin(), inherited.end());
  return own;
}

std::string UserForJob(const Editor& editor) {
  const Contract::Identity& wanted = editor.contract.identity;
  if (wanted.caller) return editor.definition.user;
  Strings spare = Split(editor.definition.user, ':');
  const std::vector<int64_t>& present = editor.situation.inventory.identity.inside.uid;
  if (!present.empty() && present[0] != 0) spare.assign(2, std::to_string(present[0]));
  spare.resize(2, std::to_string(kSpareId));
  const std::string uid = wanted.uid ? std::to_string(*wanted.uid) : spare[0];
  return fmt::format("{}:{}", uid, wanted.gid ? std::to_string(*wanted.gid) : wanted.uid ? uid : spare[1]);
}

}  // namespace cellcheck
