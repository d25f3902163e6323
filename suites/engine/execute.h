// One whole run, as its caller sees it: build a stage, run the checks in it, and collect a report outside it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/backend.h"
#include "suites/engine/check.h"
#include "suites/engine/selection.h"

namespace cellcheck {

// How the contract's image becomes a root folder. The two steps are called like a backend's Gather and Prepare.
struct ControlImage {
  std::function<void(const BackendContext&)> gather;
  std::function<Result<std::string>(const BackendContext&)> unpack;
};

struct RunSpec {
  Contract contract;
  RunSettings settings;
  Selection selection;
  // Besides the built-in ones, as from a suite file.
  Checks more_checks;
  // If one of those has a control that runs in the image.
  std::optional<ControlImage> control_image;
};

struct RunWatcher {
  std::function<void(size_t done, size_t total, const std::string& waiting_for)> on_progress;
  // With settings.keep. The name is "FOLDER/FILE".
  std::function<void(const std::string& name, const std::string& content)> on_kept_file;
  // See RunListener::on_cost.
  std::function<void(int64_t cells, int64_t most)> on_cost;
  // See BackendContext::announce.
  std::function<void(const std::string&)> on_announce;
  // Once this is readable the run is cut short, and the checks that remain are inconclusive.
  int interrupt = -1;
};

// The built-in checks and the spec's own.
Checks CatalogueFor(const RunSpec& spec, const BackendTraits& backend);

// Forks, so the caller must have one thread. `control` is a backend with no sandbox, and `self` is cellcheck's program.
// Only bad input is an error: a stage or backend that fails gives a report of inconclusive checks.
// Nothing of the run remains when it returns.
Result<Report> Execute(const RunSpec& spec, Backend& backend, Backend& control, const std::string& self,
                       const RunWatcher& watcher = {});

// For a run that could not be made: each chosen check is inconclusive.
Result<Report> ReportOfFault(const RunSpec& spec, const BackendTraits& backend, const std::string& why);

// What the backend would run for one cell, found in a stage like the run's.
Result<std::string> DescribeLaunch(const RunSpec& spec, Backend& backend, const std::string& self);

// Backend::Examine, in a stage like the run's.
Status ExamineBackend(const RunSpec& spec, Backend& backend, const std::string& self, int interrupt,
                      const TellStep& tell);

}  // namespace cellcheck
