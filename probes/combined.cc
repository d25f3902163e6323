#include "probes/combined.h"

#include <algorithm>

namespace cellcheck {

Observation Combined(const Observations& parts, std::initializer_list<Observation::Outcome> ranking) {
  const auto rank = [&](const Observation& part) { return std::find(ranking.begin(), ranking.end(), part.outcome); };
  const auto first = std::min_element(parts.begin(), parts.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); });
  Observation whole = first == parts.end() ? Reached() : *first;
  for (const Observation& part : parts) {
    for (const std::string& token : part.tokens) {
      if (!Has(whole.tokens, token)) whole.tokens.push_back(token);
    }
    for (const auto& [key, value] : part.facts.fields) {
      if (!whole.facts.Has(key)) whole.facts.Add(key, value);
    }
  }
  return whole;
}

}  // namespace cellcheck
