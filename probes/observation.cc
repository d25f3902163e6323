#include <algorithm>

#include "probes/operation.h"

namespace cellcheck {

Observation& Observation::With(std::string key, std::string value) {
  facts.Add(std::move(key), std::move(value));
  return *this;
}

Observation& Observation::With(std::string key, int64_t value) { return With(std::move(key), std::to_string(value)); }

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

}  // namespace cellcheck
