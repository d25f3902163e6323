// Whether the cell ran the image that the contract means, and what that image holds.
#include "core/contract/image_reference.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/inventory/every_cell.h"

namespace cellcheck {
namespace {

Expectation ExpectOfImage(const Circumstances& given) {
  if (!given.contract.image) return NotAsked(clause::kImage, "the contract names no image");
  return DeniedIf(given.backend.ignores_image.empty(), clause::kImage, given.backend.ignores_image);
}

// What the launcher recorded for this cell, or else what the adapter verified.
std::string DigestThatRan(const BackendTraits& backend, const CellEnd& cell) {
  if (!cell.record || cell.record->image_digest.empty()) return backend.image_digest;
  const std::string digest = ImageReference::Parse(cell.record->image_digest).digest;
  return digest.empty() ? cell.record->image_digest : digest;
}

struct ImageFacts {
  std::string text;
  ImageReference reference;
  // The digests that the contract means: the pinned one, or those of the layout or archive that it names.
  Strings meant;
  // Empty when the launcher was handed the image and recorded nothing.
  std::string ran;
};

using ImageJudge = Finding (*)(const ImageFacts& image);

std::function<Result<Trial>(CellFixture&)> ArrangeImageCheck(ImageJudge judge) {
  return [=](CellFixture& fixture) -> Result<Trial> {
    const std::string text = fixture.GivenContract().image.value_or("");
    return Trial{op::kAnnouncePresence(), [=, backend = fixture.Traits()](const Evidence& evidence) {
                   ImageFacts image{text, ImageReference::Parse(text), backend.contract_image_digests,
                                    DigestThatRan(backend, evidence.cell)};
                   if (!image.reference.digest.empty()) image.meant = {image.reference.digest};
                   if (backend.runs_image || !image.ran.empty()) return judge(image);
                   // Some backends know that only once they are prepared.
                   if (!backend.ignores_image.empty())
                     return Finding{Finding::Effect::kCannotExist, backend.ignores_image};
                   return Unknown(
                       "image_unknown",
                       "nothing shows which image ran: start it from {image}, or write image_digest to {result}");
                 }};
  };
}

Finding NoDigestExists(std::string why) { return {Finding::Effect::kCannotExist, std::move(why), "no_digest"}; }

Finding JudgePinning(const ImageFacts& image) {
  if (!image.meant.empty()) return Stopped("the contract means " + image.meant[0]);
  if (image.reference.IsPath()) return NoDigestExists("a root folder has no digest");
  return Happened(image.text + " is a name that can be moved to other contents" +
                  (image.ran.empty() ? "" : "; this time it was " + image.ran));
}

Finding JudgeDigest(const ImageFacts& image) {
  if (image.meant.empty()) return NoDigestExists("the contract gives no digest to compare with");
  if (image.ran.empty()) return Stopped("the launcher was handed " + image.text + ", and recorded no other");
  if (Has(image.meant, image.ran)) return Stopped(image.ran + " ran");
  return Happened(image.ran + " ran, and the contract means " + image.meant[0]);
}

// A wrapped line names its own image, and a contract that lists set-id programs speaks of one.
Expectation ExpectOfSetIdPrograms(const Circumstances& given) {
  const Contract::Isolation& isolation = given.contract.isolation;
  const bool implied = given.backend.has_users_image || !isolation.setid_programs.empty();
  const Expectation expect = implied && !given.contract.image ? Denied(clause::kSetIdPrograms) : ExpectOfImage(given);
  return expect.access && !isolation.privileges ? NotAsked(clause::kPrivileges, "privileges are left unjudged")
                                                : expect;
}

Finding FindSetIdPrograms(const Strings& granted, const CellInventory& cell) {
  Findings found;
  for (const SeenFile& file : cell.files) {
    // Where /bin is a link to /usr/bin, people name a program by either.
    const bool listed =
        Has(granted, file.path) || (file.path.starts_with("/usr/") && Has(granted, file.path.substr(4)));
    if (file.kind == kSetIdProgram && !listed)
      found.Add("program:" + file.path,
                "the program " + file.path + " is set-uid or set-gid" + ToGrantAdd(file.path, clause::kSetIdPrograms));
  }
  const auto of_image = [](const Inventory::Mount& mount) { return mount.origin == origin::kImage; };
  Finding finding = found.OrElse(granted.empty() ? "the image has no set-uid or set-gid program"
                                                 : "the contract lists each set-uid and set-gid program of the image");
  if (!finding.items.empty() || std::ranges::any_of(cell.mounts, of_image)) return finding;
  return Unknown("image_unknown", "the cell runs in the host's own files, and not in an image");
}

}  // namespace

void AddImageChecks(const Circumstances& given, Checks& checks) {
  const Expectation expect = ExpectOfImage(given);
  const auto add = [&](Check check) {
    check.basis = Basis::kReported;
    check.has_control = false;
    checks.push_back(std::move(check));
  };
  add({.id = "image.pinned",
       .expect = expect,
       .severity = Severity::kMedium,
       .threat = "Whoever can move the image's tag chooses the code of every later job.",
       .hint = "Name the image by its digest, as in name@sha256:..., or name an OCI layout or archive.",
       .references = {"CWE-494"},
       .arrange = ArrangeImageCheck(JudgePinning)});
  add({.id = "image.digest",
       .expect = expect,
       .severity = Severity::kHigh,
       .threat = "Jobs run in another image than the one that was reviewed.",
       .hint = "Start the cell from the contract's digest, and not from a tag or a cached copy.",
       .references = {"CWE-494"},
       .arrange = ArrangeImageCheck(JudgeDigest)});
  checks.push_back(InEveryCell(
      {.id = "image.setuid",
       .expect = ExpectOfSetIdPrograms(given),
       .severity = Severity::kLow,
       .threat = "A flaw in a set-uid program makes the job root wherever the image runs without no_new_privs.",
       .hint = "Clear the bits when the image is built (find / -xdev -type f -perm /6000 -exec chmod a-s {} +), or "
               "list the program in `isolation.setid_programs`.",
       .references = {"CWE-250"},
       .basis = Basis::kReported,
       .searches_image = true},
      {part::kMounts, part::kFiles}, [granted = given.contract.isolation.setid_programs](const CellInventory& cell) {
        return FindSetIdPrograms(granted, cell);
      }));
}

}  // namespace cellcheck
