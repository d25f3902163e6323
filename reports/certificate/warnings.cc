#include "reports/certificate/warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "core/contract/contract_file.h"
#include "reports/certificate/levels.h"
#include "reports/gate/loose_clauses.h"

namespace cellcheck {
namespace {

// The first of these phrases that the vendor uses, as whole words.
std::string PhraseUsed(const CertifiedProduct& product, const Strings& phrases) {
  std::string text = Lower(product.name + " " + product.version + " " + product.description);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  text = " " + Join(Split(text, ' '), " ") + " ";
  for (const std::string& phrase : phrases) {
    if (Contains(text, " " + phrase + " ") || Contains(text, " " + phrase + "s ")) return phrase;
  }
  return "";
}

Strings DoubtfulWords(const Contract& contract, const Claim& claim, const Report& report) {
  Strings warnings;
  const auto doubt = [&](bool holds, const Strings& phrases, const std::string& fact) {
    const std::string phrase = holds ? "" : PhraseUsed(claim.product, phrases);
    if (!phrase.empty()) warnings.push_back(fmt::format("The vendor's words say \"{}\", but {}", phrase, fact));
  };
  const std::optional<KernelBoundary> kernel = KernelSeen(contract, claim, report);
  const bool shared = kernel == KernelBoundary::kShared;
  const char* on_host = "the job ran on the host's own kernel";
  doubt(kernel == KernelBoundary::kVm,
        {"firecracker", "kata", "qemu", "kvm", "krun", "microvm", "vm", "virtual machine", "hypervisor"},
        shared ? on_host : "the run showed no virtual machine");
  doubt(kernel && !shared, {"gvisor", "runsc", "userspace kernel", "separate kernel", "own kernel"},
        shared ? on_host : "the run showed no separate kernel");
  doubt(contract.network.mode == NetworkMode::kDeny && contract.network.allowed_cidrs.empty(),
        {"no internet", "no network", "no egress", "no outbound", "without internet", "without network", "offline",
         "air gapped", "airgapped"},
        "the contract grants network access");
  return warnings;
}

}  // namespace

std::optional<KernelBoundary> KernelSeen(const Contract& contract, const Claim& claim, const Report& report) {
  for (const KernelBoundary kind : {KernelBoundary::kShared, KernelBoundary::kUserspace, KernelBoundary::kVm}) {
    if (report.inventory && report.inventory->kernel == KernelBoundaryNames().at(static_cast<size_t>(kind)))
      return kind;
  }
  // Edition 1 has no inventory.
  if (claim.separate_kernel) return contract.isolation.kernel;
  if (report.provenance.backend == "builtin") return KernelBoundary::kShared;
  return std::nullopt;
}

Strings WarningsOf(const Contract& contract, const Claim& claim, const Report& report) {
  Strings warnings = DoubtfulWords(contract, claim, report);
  if (report.provenance.backend == "builtin")
    warnings.emplace_back("The sandbox that was tested is cellcheck's own reference cell");
  if (EditionOf(report.provenance) == 1) {
    warnings.emplace_back(
        "Edition 1 took no inventory of a cell, made no network sweep, and gave levels to wildcards such as *.com");
  }
  for (const auto& [clause, why] : FindLooseClauses(contract)) warnings.push_back(clause + ": " + why);
  Append(warnings, report.notes);
  return warnings;
}

}  // namespace cellcheck
