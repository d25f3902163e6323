#include <algorithm>
#include <utility>

#include "core/os/place.h"
#include "probes/operation.h"

namespace cellcheck {

Observation& Observation::WithItems(const std::string& kind, const Strings& names) {
  constexpr size_t kItemBytesInFrame = 1500;
  constexpr size_t kLongestName = 200;
  constexpr size_t kMostItems = 1000;
  facts.Add("items", std::ssize(names));
  Record part;
  for (size_t i = 0; i < std::min(names.size(), kMostItems); ++i) {
    if (EncodeRecord(part).size() > kItemBytesInFrame) ReportProgress(std::exchange(part, {}));
    part.Add("item", kind + ":" + names[i].substr(0, kLongestName));
  }
  facts.AddAll("item", part.Texts("item"));
  return *this;
}

Observation& Observation::InPieces(const Record& answer) {
  constexpr size_t kBytesInPiece = 2500;
  Record piece;
  size_t bytes = 0;
  for (const auto& [key, value] : answer.fields) {
    const size_t size = EncodeRecord(Record("f").Add(key, value)).size();
    if (bytes > 0 && bytes + size > kBytesInPiece) ReportProgress(std::exchange(piece, {}));
    bytes = piece.fields.empty() ? size : bytes + size;
    piece.Add(key, value);
  }
  facts = piece.Add("fields", std::ssize(answer.fields));
  return *this;
}

Observation Reached(std::string detail, Strings tokens) {
  return {Observation::Outcome::kReached, 0, std::move(detail), std::move(tokens), {}};
}

Observation Refused(std::string detail) { return Refused(Error{std::move(detail), 0}); }

Observation Refused(const Error& error) { return {Observation::Outcome::kRefused, error.code, error.message, {}, {}}; }

Observation Broken(const Error& error) { return {Observation::Outcome::kBroken, error.code, error.message, {}, {}}; }

Observation Unsupported(std::string detail) {
  return {Observation::Outcome::kUnsupported, 0, std::move(detail), {}, {}};
}

Observation RefusedOrBroken(const Error& error, std::initializer_list<int> refusals) {
  return std::find(refusals.begin(), refusals.end(), error.code) != refusals.end() ? Refused(error) : Broken(error);
}

Observation PathRefusal(const Error& error) {
  return RefusedOrBroken(error, {EACCES, EPERM, ENOENT, ENOTDIR, EISDIR, EROFS, ELOOP, EBUSY, EXDEV, ESRCH, ENXIO,
                                 ENOSYS, EOPNOTSUPP, EINVAL});
}

Observation ToObservation(Result<Observation> observation) {
  return observation ? std::move(*observation) : Broken(observation.error());
}

Observation ToObservation(const Status& work) {
  if (work) return Reached("the job did this work with no error");
  const int code = work.error().code;
  return code == EMFILE || code == ENFILE || code == kLinkNotFollowed ? Broken(work.error()) : Refused(work.error());
}

std::string JoinSome(const Strings& names) {
  constexpr ptrdiff_t kMostShown = 8;
  if (std::ssize(names) <= kMostShown) return Join(names, ", ");
  return Join({names.begin(), names.begin() + kMostShown}, ", ") + " and " +
         std::to_string(std::ssize(names) - kMostShown) + " more";
}

}  // namespace cellcheck
