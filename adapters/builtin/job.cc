#include "adapters/builtin/job.h"

#include <utility>

#include "adapters/image/image.h"
#include "core/contract/image_reference.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/os/tree.h"
#include "sandbox/cell/cell.h"
#include "sandbox/steps.h"

namespace cellcheck {
namespace {

// A root folder is used where it is. Anything else is unpacked, for the janitor to remove.
Result<Image> OpenJobImage(const Contract& contract, Janitor& janitor) {
  if (!contract.image) return Image{};
  const ImageReference reference = ImageReference::Parse(*contract.image);
  if (!reference.IsPath()) {
    return Fail("cannot honour image: the reference cell fetches nothing; give a root folder, OCI layout or archive");
  }
  if (reference.digest.empty() && IsFolder(reference.location) && !Exists(JoinPath(reference.location, "oci-layout"))) {
    return Image{TRY(RealPath(reference.location))};
  }
  janitor = TRY(Janitor::Start());
  const std::string folder = JoinPath(TempFolder(), "cellcheck-" + RandomHex(12));
  janitor.RemoveTreeAtEnd(folder);
  TRY(MakeFolders(folder, 0700));
  Image image = TRY(LoadImageFile(reference.location, reference.digest, JoinPath(folder, "image")));
  if (!reference.digest.empty() && image.digest != reference.digest) {
    return Fail("cannot honour image: " + reference.location + " does not have the digest " + reference.digest);
  }
  return image;
}

Result<Policy> JobPolicy(const Contract& contract, const JobRequest& request, const Image& image) {
  CellPlaces places{.home = CallersHome(), .root = image.root};
  places.workspace = request.input.empty() ? kNoWorkspace : TRY(RealPath(request.input));
  if (!request.output.empty()) places.output = TRY(RealPath(request.output));
  places.unapplied = {TempFolder()};
  if (!places.output.empty()) places.unapplied.push_back(places.output);
  Policy policy = TRY(PolicyFor(contract, places, request.command));
  policy.gateway.published_ports = request.published_ports;
  policy.gateway.control_descriptor = static_cast<int>(request.control_descriptor);
  return policy;
}

// What the job has read of its input cannot be given to it again.
bool MayRetry(const JobOutcome& outcome) {
  return !outcome.fault.empty() && !outcome.refused && outcome.interrupted_by == 0 && !outcome.took_input;
}

}  // namespace

FinishedJob RunJob(const Contract& contract, const JobRequest& request) {
  Janitor janitor;
  const Result<Image> image = OpenJobImage(contract, janitor);
  const Result<Policy> policy = image ? JobPolicy(contract, request, *image) : Failure(image.error());
  JobOutcome outcome;
  int attempts = 0;
  do {
    const JobOutcome earlier =
        std::exchange(outcome, policy ? RunCell(*policy, Steps::Sound())
                                      : JobOutcome{.refused = true, .fault = policy.error().message});
    if (earlier.saved_to.empty()) continue;
    // The work of an earlier attempt is kept until a later one has replaced it.
    if (outcome.saved_to.empty() && (!outcome.fault.empty() || !outcome.withheld.empty())) {
      outcome.withheld = earlier.withheld;
      outcome.saved_to = earlier.saved_to;
    } else {
      IgnoreFailure(RemoveTree(earlier.saved_to));
    }
  } while (attempts++ < request.retries && MayRetry(outcome));

  const RecordRules rules{request.result_file, RandomHex(16), image ? image->digest : ""};
  FinishedJob finished{RecordOf(outcome, rules), outcome.ShellCode()};
  finished.record.attempts = attempts;
  // A job whose output was cut or refused has not succeeded, whatever it thinks.
  if (finished.exit_status == 0 && !finished.record.failure_class.empty()) finished.exit_status = kExitResultWithheld;
  if (const Status written = WriteRecord(finished.record, rules); !written) {
    finished.record.message = written.error().message;
    finished.exit_status = kExitRuntimeFault;
  }
  return finished;
}

}  // namespace cellcheck
