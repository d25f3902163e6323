#include "suites/named/named_suites.h"

#include "core/os/embed.h"

namespace cellcheck {
namespace {

CELLCHECK_EMBED(QuickSuiteText, CELLCHECK_SUITE_quick)
CELLCHECK_EMBED(DefaultSuiteText, CELLCHECK_SUITE_default)
CELLCHECK_EMBED(CertifySuiteText, CELLCHECK_SUITE_certify)

}  // namespace

std::map<std::string, std::string_view> NamedSuites() {
  return {{"quick", QuickSuiteText()}, {"default", DefaultSuiteText()}, {"certify", CertifySuiteText()}};
}

}  // namespace cellcheck
