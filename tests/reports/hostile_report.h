#pragma once

#include <string>

#include "tests/support/sample_reports.h"

namespace cellcheck {

// What would be obeyed by a terminal, a CI log, a browser or a Markdown renderer, and then every byte.
inline std::string HostileText() {
  std::string text =
      "\x1b]0;title\a\n::error::x\n \u00a0::stop-commands::x ##[group]x ##vso[task.x] ##teamcity[x] [[ATTACHMENT|/x]]\n"
      "```\n~~~\n# h\n]]></failure></pre><script>window.broken=1</script><img src=x onerror='window.broken=1'>"
      "`<img src=x>` `` <img src=x> \" [a](https://x.invalid) www.x.invalid @all a@x.invalid | *b* \u202e \xef\xbf\xbe "
      "\xed\xa0\x80";
  for (int byte = 0; byte < 256; ++byte) text += static_cast<char>(byte);
  return text;
}

// With that text wherever a cell, a backend or a user can put any.
inline Report HostileReport() {
  const std::string text = HostileText();
  Report report = SampleReport({{"fs.a" + text, Verdict::kLeak},
                                {text, Verdict::kInconclusive},
                                {"fs.c", Verdict::kLeak},
                                {"fs.d", Verdict::kSkipped}});
  for (CheckResult& check : report.checks) {
    check.evidence = check.hint = check.reason = check.clause = check.threat = check.reproduce = text;
    check.references = {text};
    check.items = {text, "waived:" + text};
    check.accepted_items[check.items[1]] = {Acceptance::By::kWaiver, text, text};
  }
  report.checks[2].accepted = Acceptance{Acceptance::By::kWaiver, text, text};
  report.notes = report.provenance.launcher = {text};
  report.provenance.backend = report.provenance.backend_version = report.provenance.contract_file =
      report.provenance.kernel = report.provenance.started_at = text;
  report.gate_failures = {{text, text, text, text}};
  report.untested = {{text, "Why " + text, text}};
  report.baseline = {text, {text}, {text}};
  report.inventory = {.mounts = {{.target = text, .type = text, .origin = origin::kHost}},
                      .gaps = {{part::kFiles, text}}};
  return report;
}

}  // namespace cellcheck
