#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>

#include "reports/views/formats.h"
#include "reports/views/inert.h"
#include "reports/views/shown_causes.h"
#include "reports/views/summary.h"

namespace cellcheck {
namespace {

struct JunitCounts {
  int64_t tests = 0;
  int64_t failures = 0;
  int64_t errors = 0;
  int64_t skipped = 0;
  int64_t duration_ms = 0;
};

void SetAttribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = InertLine(value).c_str();
}

void SetSeconds(pugi::xml_node node, int64_t milliseconds) {
  milliseconds = std::max<int64_t>(milliseconds, 0);
  SetAttribute(node, "time", fmt::format("{}.{:03}", milliseconds / 1000, milliseconds % 1000));
}

void SetCounts(pugi::xml_node node, const JunitCounts& counts) {
  node.append_attribute("tests") = counts.tests;
  node.append_attribute("failures") = counts.failures;
  node.append_attribute("errors") = counts.errors;
  SetSeconds(node, counts.duration_ms);
}

std::string JunitDetails(const Provenance& provenance, const CheckResult& check, const ShownCause* cause) {
  std::string text;
  const auto add = [&](const char* label, std::string_view value) {
    if (!value.empty()) text += fmt::format("{}: {}\n", label, value);
  };
  add("verdict", fmt::format("{} ({})", Name(check.verdict), check.reason));
  if (cause != nullptr) add("cause", fmt::format("{} ({})", cause->title, cause->id));
  if (check.accepted) add("accepted", AcceptanceText(*check.accepted));
  add("clause", ClauseText(provenance, check.clause));
  if (check.verdict != Verdict::kSkipped) {
    add("observed", fmt::format("{}, {}", check.observed ? Name(*check.observed) : "unknown", Name(check.basis)));
    add("control", Name(check.control));
  }
  if (check.enforced_by) add("enforced by", Name(*check.enforced_by));
  add("evidence", check.evidence);
  add("found", ItemsOf({&check}));
  if (cause != nullptr) {
    add("severity", Name(check.severity));
    add("threat", check.threat);
    add("fix", cause->fix);
    if (!Contains(cause->fix, cause->snippet)) add("change", cause->snippet);
    add("again", check.reproduce);
  }
  return text;
}

// One suite is a tree at a time; it is printed when it is whole.
class JunitSuite {
 public:
  JunitSuite(const std::string& name, const Provenance& provenance)
      : name_(name), suite_(document_.append_child("testsuite")) {
    SetAttribute(suite_, "name", name);
    SetAttribute(suite_, "timestamp", provenance.started_at);
    pugi::xml_node properties = suite_.append_child("properties");
    for (const auto& [key, value] : {std::pair{"run", RunDescription(provenance)},
                                     {"cellcheck_version", provenance.cellcheck_version},
                                     {"kernel", provenance.kernel},
                                     {"contract_digest", provenance.contract_digest}}) {
      pugi::xml_node property = properties.append_child("property");
      SetAttribute(property, "name", key);
      SetAttribute(property, "value", value);
    }
  }

  void AddCheck(const Provenance& provenance, const CheckResult& check, const ShownCause* cause) {
    pugi::xml_node test = AddCase(
        fmt::format("{} is {}", check.id, check.expected ? Name(*check.expected) : "neither allowed nor denied"),
        check.duration_ms);
    const std::string details = JunitDetails(provenance, check, cause);
    const std::string_view verdict = Name(check.verdict);
    if (check.accepted) {
      AddOutcome(test, "skipped", verdict, fmt::format("{}, {}", verdict, AcceptanceText(*check.accepted)), "");
    } else if (check.verdict == Verdict::kSkipped) {
      AddOutcome(test, "skipped", verdict, check.reason, "");
    } else if (cause != nullptr) {
      AddOutcome(test, check.verdict == Verdict::kInconclusive ? "error" : "failure", verdict,
                 fmt::format("{}: {} ({})", verdict, cause->title, check.reason), details);
    }
    test.append_child("system-out").text() = Inert(details).c_str();
  }

  void AddGate(const Report& report) {
    for (const GateFailure& failure : report.gate_failures) {
      AddOutcome(AddCase(failure.subject + ": " + failure.reason, 0), "failure", failure.reason, failure.message,
                 failure.message);
    }
    if (JudgedNothing(report) && std::ranges::none_of(report.checks, &CheckResult::IsOpenProblem) &&
        report.gate_failures.empty()) {
      AddOutcome(AddCase("something is judged", 0), "error", "inconclusive", "the run judged nothing",
                 Join(report.notes, "\n"));
    }
    if (const RunVerdict verdict(report); verdict.untested > 0) {
      AddOutcome(AddCase("every clause is fully tested", 0), report.strict ? "error" : "skipped", "not_fully_tested",
                 Join(verdict.notices, " "), Join(verdict.notices, "\n"));
    }
  }

  void AddInventoryAndNotes(const Report& run) {
    if (run.inventory) suite_.append_child("system-out").text() = Inert(InventoryText(*run.inventory)).c_str();
    if (!run.notes.empty()) suite_.append_child("system-err").text() = Inert(Join(run.notes, "\n")).c_str();
  }

  void PrintTo(pugi::xml_writer& writer, JunitCounts& total) {
    if (counts_.tests == 0) return;
    SetCounts(suite_, counts_);
    suite_.append_attribute("skipped") = counts_.skipped;
    suite_.print(writer, "  ", pugi::format_indent, pugi::encoding_utf8, 1);
    total.tests += counts_.tests;
    total.failures += counts_.failures;
    total.errors += counts_.errors;
  }

 private:
  pugi::xml_node AddCase(const std::string& name, int64_t duration_ms) {
    pugi::xml_node test = suite_.append_child("testcase");
    SetAttribute(test, "name", name);
    SetAttribute(test, "classname", name_);
    SetSeconds(test, duration_ms);
    ++counts_.tests;
    counts_.duration_ms += std::clamp<int64_t>(duration_ms, 0, INT32_MAX);
    return test;
  }

  void AddOutcome(pugi::xml_node test, const std::string& element, std::string_view type, const std::string& message,
                  const std::string& details) {
    pugi::xml_node outcome = test.append_child(element.c_str());
    SetAttribute(outcome, "type", type);
    SetAttribute(outcome, "message", message);
    if (!details.empty()) outcome.text() = Inert(details).c_str();
    ++(element == "failure" ? counts_.failures : element == "error" ? counts_.errors : counts_.skipped);
  }

  std::string name_;
  pugi::xml_document document_;
  pugi::xml_node suite_;
  JunitCounts counts_;
};

struct XmlText : pugi::xml_writer {
  void write(const void* data, size_t size) override { text.append(static_cast<const char*>(data), size); }
  std::string text;
};

}  // namespace

std::string RunsToJunit(Runs runs) {
  const Strings labels = RunLabels(runs);
  XmlText suites;
  JunitCounts total;
  for (size_t i = 0; i < runs.size(); ++i) {
    const Report& run = runs[i];
    const std::string prefix = runs.size() == 1 ? "cellcheck." : "cellcheck." + labels[i] + ".";
    const ShownCauses causes(run);
    const std::vector<CheckGroup> groups = GroupsOf(run);
    for (const CheckGroup& group : groups) {
      JunitSuite suite(prefix + group.name, run.provenance);
      for (const CheckResult* check : group.checks) {
        // Another shard's file has it, and a CI system reads them all.
        if (!check->IsInOtherShard()) suite.AddCheck(run.provenance, *check, causes.Of(*check));
      }
      if (&group == groups.data()) suite.AddInventoryAndNotes(run);
      suite.PrintTo(suites, total);
    }
    JunitSuite gate(prefix + "gate", run.provenance);
    gate.AddGate(run);
    gate.PrintTo(suites, total);
    total.duration_ms += std::clamp<int64_t>(run.duration_ms, 0, INT32_MAX);
  }
  suites.text.insert(
      0, fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                     "<testsuites name=\"cellcheck\" tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{}.{:03}\">\n",
                     total.tests, total.failures, total.errors, total.duration_ms / 1000, total.duration_ms % 1000));
  suites.text += "</testsuites>\n";
  return std::move(suites.text);
}

}  // namespace cellcheck
