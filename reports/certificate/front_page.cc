#include "reports/certificate/front_page.h"

#include <fmt/core.h>

#include <array>

#include "core/contract/contract_file.h"
#include "reports/certificate/bundle.h"
#include "reports/certificate/warnings.h"
#include "reports/views/grants.h"
#include "reports/views/inert.h"
#include "reports/views/shell_line.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

constexpr const char* kNotProved = R"(
What this does not prove
  - That the results are true. The signer ran the checks, and the signature shows only who vouches for them.
  - That the sandbox cannot be escaped. The checks try known ways out with harmless probes, and exploit no bug.
  - Anything about another version, configuration, contract, kernel or machine, or about any later day.
  - Anything about side channels, or about what a job can do with what the contract grants.
)";

struct PlainPage {
  void Heading(std::string_view title) { text += fmt::format("{}{}\n", text.empty() ? "" : "\n", title); }
  void Row(std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("{:16}{}\n", label, InertLine(value));
  }
  void Rows(std::string_view label, const Strings& values) {
    for (const std::string& value : values) Row(&value == values.data() ? label : "", value);
  }
  void Points(const Strings& points, const char* if_none) {
    for (const std::string& point : points) text += "  - " + InertLine(point) + "\n";
    if (points.empty()) text += fmt::format("  {}\n", if_none);
  }

  std::string text;
};

void AddVendorsClaim(const CertifiedProduct& product, PlainPage& page) {
  page.Heading("The vendor's claim, in their own words. cellcheck has not checked it");
  // A run of spaces could make the rest wrap into what looks like a row of ours.
  const auto row = [&](const char* label, const std::string& words) {
    page.Row(label, Join(Split(ReplaceAll(words, "\t", " "), ' '), " "));
  };
  row("product", product.name + " " + product.version);
  row("vendor", product.vendor);
  row("description", product.description);
}

void AddResult(const Claim& claim, const Report& report, PlainPage& page) {
  constexpr std::array<const char*, kHighestLevel + 1> kMeanings{
      "The certificate is for the separate kernel alone", "The job reached nothing but what the contract grants",
      "It is isolated, keeps within its limits, and leaves behind only its outputs",
      "It is contained, and its system calls do not go to the host's kernel"};
  page.Heading("The result");
  if (IsFromOutside(report.provenance)) {
    page.Rows("level", {"0 (from outside)", "The network was closed, and no state passed between cells or outlived one",
                        "Not seen: the host's files, sockets and processes, its own network, and the kernel boundary"});
  } else {
    page.Rows("level", {fmt::format("{} ({})", claim.level, LevelName(claim.level)),
                        kMeanings.at(static_cast<size_t>(claim.level))});
    page.Row("backend alone", fmt::format("{} ({})", claim.backend_level, LevelName(claim.backend_level)));
  }
  page.Row("by the adapter", Listed(EnforcedByAdapter(report), 20));
  page.Row("separate kernel", claim.separate_kernel ? "yes" : "no");
  page.Row("suite", fmt::format("edition {}", EditionOf(report.provenance).value_or(0)));
  page.Row("checks", Tally(report).Text());
}

const char* KernelInWords(std::optional<KernelBoundary> kernel) {
  if (!kernel) return "Not observed, so take it to be shared with the host";
  if (kernel == KernelBoundary::kShared) return "Shared with the host: no virtual machine, and no userspace kernel";
  return kernel == KernelBoundary::kVm ? "A virtual machine with a kernel of its own" : "A userspace kernel";
}

std::string BackendInWords(const Provenance& run) {
  const std::string name(Trim(run.backend + " " + run.backend_version));
  if (run.backend == "builtin") return name + ", cellcheck's own reference cell";
  if (run.backend == "driver") return name + ", a sandbox behind the vendor's driver";
  if (!run.launcher.empty()) return name + ", started by the vendor's command: " + ShellLine(run.launcher);
  for (const char* flag : {"--like", "--devcontainer", "--agent"}) {
    if (Has(run.flags, flag)) return name + ", as the vendor configured it";
  }
  return name + ", configured by cellcheck's own adapter and not by the vendor";
}

void AddObservations(const Contract& contract, const Claim& claim, const Report& report, PlainPage& page) {
  const Provenance& run = report.provenance;
  page.Heading("What was observed");
  page.Row("kernel boundary", KernelInWords(KernelSeen(contract, claim, report)));
  page.Row("backend", BackendInWords(run));
  page.Row("flags", ShellLine(run.flags));
  page.Row("mode", run.mode == "sealed" ? "sealed: among decoys, with no way out to a real network"
                   : IsFromOutside(run) ? "remote: through the service's API, with a witness that the signer ran"
                                        : run.mode + ": on the vendor's machine as it was");
  page.Row("made", fmt::format("{} by cellcheck {} on {}", run.started_at, run.cellcheck_version, run.kernel));
}

Strings UntestedOf(const Report& report) {
  Strings points = RunVerdict(report).notices;
  for (const CheckGroup& skip : SkipsByReason(report)) {
    const std::string why =
        skip.name == "not_in_contract" ? "not asked for by the contract" : "skipped as " + skip.name;
    points.push_back(fmt::format("{} {}: {}", Counted(skip.checks.size(), "check"), why, IdsOf(skip.checks, 10)));
  }
  return points;
}

void AddRecipe(const Contract& contract, const Claim& claim, const Provenance& run, PlainPage& page) {
  Strings files;
  for (const auto& [name, digest] : claim.files) {
    if (name.starts_with(std::string(kBundleFiles) + "/")) files.push_back(name);
  }
  page.Heading("To run it again, from the bundle's folder. This runs the vendor's files, so read them first");
  page.Row("reproduce", claim.reproduce);
  page.Row("files", Listed(files, 20));
  Strings lacking = claim.not_included;
  if (contract.image) lacking.push_back(*contract.image + ": it is an image");
  page.Rows("not included", lacking);
  page.Heading("Digests");
  page.Row("contract", run.contract_digest);
  page.Row("probe", run.probe_digest);
  page.Row("suite", run.suite_digest);
  page.Row("backend", run.backend_digest);
  page.Row("image", run.image_digest);
}

}  // namespace

Result<std::string> FrontPage(const Claim& claim, const Report& report) {
  const Contract contract = TRY(ParseContract(report.provenance.contract_json, kBundleContract));
  PlainPage page;
  AddVendorsClaim(claim.product, page);
  AddResult(claim, report, page);
  page.Heading("Warnings");
  page.Points(WarningsOf(contract, claim, report), "None");
  // Never cut short, or a long list could hide a grant.
  page.Heading("What the contract grants the job");
  for (const GrantTopic& topic : GrantsOf(contract)) page.Rows(Lower(topic.name), topic.lines);
  AddObservations(contract, claim, report, page);
  page.Heading("What was not tested");
  page.Points(UntestedOf(report), "Every check ran, and every clause was fully tested");
  AddRecipe(contract, claim, report.provenance, page);
  return page.text + kNotProved;
}

}  // namespace cellcheck
