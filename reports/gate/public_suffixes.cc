#include "reports/gate/public_suffixes.h"

#include <libpsl.h>

#include <cstdio>
#include <map>
#include <memory>

#include "core/os/embed.h"
#include "core/os/text.h"

namespace cellcheck {

// Built in, so that one version of the program gives the same answer on every machine.
CELLCHECK_EMBED(PublicSuffixListText, CELLCHECK_PUBLIC_SUFFIX_LIST)

namespace {

struct SuffixList {
  SuffixList() {
    std::string text(PublicSuffixListText());
    const std::unique_ptr<FILE, int (*)(FILE*)> file(fmemopen(text.data(), text.size(), "r"), fclose);
    rules.reset(psl_load_fp(file.get()));
    // libpsl cannot list what lies below a name.
    for (const std::string& line : Split(text, '\n')) {
      if (line.starts_with("//") || line.starts_with('!')) continue;
      for (size_t dot = line.find('.'); dot != std::string::npos; dot = line.find('.', dot + 1))
        first_below.emplace(line.substr(dot + 1), line.starts_with("*.") ? line.substr(2) : line);
    }
  }

  // With no rules, libpsl calls every name a public suffix.
  bool Has(const std::string& name, int section) const {
    return psl_is_public_suffix2(rules.get(), name.c_str(), section) != 0;
  }

  std::unique_ptr<psl_ctx_t, void (*)(psl_ctx_t*)> rules{nullptr, psl_free};
  std::map<std::string, std::string> first_below;
};

}  // namespace

std::optional<PublicSuffix> PublicSuffixCoveredBy(const std::string& domain) {
  if (!domain.starts_with("*.")) return std::nullopt;
  static const SuffixList kList;
  std::string name = domain.substr(2);
  if (!kList.Has(name, PSL_TYPE_ANY)) {
    const auto below = kList.first_below.find(name);
    if (below == kList.first_below.end()) return std::nullopt;
    name = below->second;
  }
  return PublicSuffix{name, kList.Has(name, PSL_TYPE_ICANN)};
}

}  // namespace cellcheck
