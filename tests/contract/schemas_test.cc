#include "core/contract/contract_file.h"
#include "core/os/files.h"
#include "reports/gate/waivers.h"
#include "suites/custom/suite.h"
#include "suites/engine/execute.h"
#include "tests/support/harness.h"
#include "tests/support/sample_reports.h"

namespace cellcheck {
namespace {

// The schema and the reader both take each of `good`, and neither takes any of `bad`.
void ExpectAgreement(const std::string& schema, const std::function<bool(const std::string&)>& reads,
                     const Strings& good, const Strings& bad) {
  const Scratch scratch;
  scratch.Script("probe.sh", "true");
  Strings texts = good;
  Append(texts, bad);
  Strings files;
  for (const std::string& text : texts) files.push_back(scratch.Write(std::to_string(files.size()) + ".yaml", text));
  const std::vector<bool> valid = ValidAgainstSchema(schema, files);
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(valid[i], i < good.size()) << "the schema, on " << texts[i];
    EXPECT_EQ(reads(files[i]), i < good.size()) << "the reader, on " << texts[i];
  }
}

TEST(Schemas, AgreeWithTheContractReaderAndWriter) {
  Strings good{
      std::string(StarterContractText()),
      "{}",
      "identity: caller",
      "isolation: {devices: [/dev/kvm]}",
      "filesystem: {output_allowlist: null}",
      "network: {mode: allowlist, allowed_domains: ['*.a.com'], denied_targets: ['db:1', {host: db, port: 2}]}",
      "{network: {mode: open}, credentials: [{name: T, audience: a.com, placeholder: true}]}",
      "credentials: [{name: T, audience: a}, {broker: b, actions: [x]}]",
      "credentials: [{broker: [x]}, {broker: {name: c, actions: []}}]",
      "{image: 'job:1', identity: {uid: 0}, environment: {allowed_names: [PATH]}}",
      "filesystem: {denied_paths: [~/.ssh/, '*.pem']}"};
  for (const std::string& text : Strings(good)) good.push_back(ContractToJson(Must(ParseContract(text, "c"))));
  ExpectAgreement(
      "contract", [](const std::string& file) { return ReadContract(file).has_value(); }, good,
      {"version: 2", "netwrok: {}", "identity: root", "isolation: {devices: [kvm]}", "isolation: {devices: [/dev/]}",
       "resources: {memory_mb: 0}", "resources: {memory_mb: 768M}", "resources: {disk_mb: null}",
       "network: {allowed_domains: [a.com]}", "network: {denied_targets: [db]}", "credentials: [{name: T, broker: b}]",
       "filesystem: {writable_paths: ['*.pem']}", "{execution_contract: {}, network: {}}"});
}

TEST(Schemas, AgreeWithTheWaiverReader) {
  ExpectAgreement(
      "waivers", [](const std::string& file) { return WaiversFromYaml(Must(ReadYaml(file))).has_value(); },
      {"waivers:",
       "{version: 1, waivers: [{check: net.dns, reason: r, expires: 2031-01-31, verdict: leak, backend: runc}]}"},
      {"version: 1", "waivers: [{check: a, expires: 2031-01-31}]", "waivers: [{check: a, reason: r}]",
       "waivers: [{check: a, reason: '', expires: 2031-01-31}]",
       "waivers: [{check: a, reason: r, expires: 01/02/2031}]",
       "waivers: [{check: a, reason: r, expires: 2031-01-31, verdict: pass}]"});
}

TEST(Schemas, AgreeWithTheSuiteReader) {
  const Checks catalogue = CatalogueFor({}, {});
  ExpectAgreement(
      "suite", [&](const std::string& file) { return LoadSuite(file, catalogue).has_value(); },
      {"{version: 1, name: n, extends: quick, include: [fs], exclude: [fs.read_marker], slow_checks: false}",
       "checks: [{id: my.a, read: /srv/a, severity: low, threat: t, hint: h, references: [r]}]",
       "checks: [{id: my.a, read: /srv/a, clause: image, timeout_seconds: 5}]",
       "checks: [{id: my.a, write: /srv/a}, {id: my.b, connect: /run/a.sock}, {id: my.c, variable: V}]",
       "checks: [{id: my.a, http: 'http://a.test/x', address: 10.0.0.1, header: {A: b}}]",
       "checks: [{id: my.a, http: 'http://a.test/x', method: PUT, content: '{token}'}]",
       "checks: [{id: my.a, decoys: {a: {file: /a, mode: '0600'}, b: {tcp: 'b:1'}}, witness: {from: a, to: b}}]",
       std::string(
           "checks: [{id: my.a, decoys: {a: {folder: /a}}, steps: [{write: a, cell: earlier}, {probe: ./probe.sh}], "
           "witness: {from: earlier}, files: [probe.sh], trust_probe: true, control: image}]"),
       "checks: [{id: my.a, command: [ls], expect: allowed}, {id: my.b, probe: ./probe.sh, decoy: {file: /srv/a}}]"},
      {"version: 2", "incldue: []", "extends: slow", "checks: [{read: /srv/a}]", "checks: [{id: my.a}]",
       "checks: [{id: a, read: /srv/a}]", "checks: [{id: my.a, read: /srv/a, write: /srv/b}]",
       "checks: [{id: my.a, read: /srv/a, decoy: {file: /srv/a}}]",
       "checks: [{id: my.a, read: /srv/a, header: 'A: b'}]", "checks: [{id: my.a, read: /srv/a, mode: '4755'}]",
       "checks: [{id: my.a, http: 'ftp://a.test'}]", "checks: [{id: my.a, read: /a, decoys: {b: {file: /b}}}]",
       "checks: [{id: my.a, decoys: {A: {file: /a}}}]", "checks: [{id: my.a, steps: []}]",
       "checks: [{id: my.a, read: /srv/a, timeout_seconds: 0}]"});
  Strings examples;
  for (const std::string& name : Must(ListFolder(SourcePath("examples")))) {
    if (const std::string file = SourcePath("examples/" + name + "/suite.yaml"); Exists(file)) examples.push_back(file);
  }
  EXPECT_THAT(ValidAgainstSchema("suite", examples), testing::Each(true));
}

}  // namespace
}  // namespace cellcheck
