// Generates the contract's schema and the docs' table of keys. With CELLCHECK_REWRITE set, it rewrites them.
#include "core/contract/key_table.h"

#include <fmt/core.h>

#include "core/contract/contract_file.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

static_assert(!std::is_default_constructible_v<KeyOrder>, "every row has to say how diff orders it");

// A value stays on one line if it fits there after `used` columns.
std::string FoldedJson(const KeyJson& value, const std::string& margin = "", size_t used = 0) {
  if (!value.is_structured()) return value.dump();
  Strings members;
  for (const auto& item : value.items()) {
    const std::string label = value.is_object() ? KeyJson(item.key()).dump() + ": " : "";
    members.push_back(label + FoldedJson(item.value(), margin + "  ", margin.size() + 2 + label.size()));
  }
  std::string body = Join(members, ", ");
  if (Contains(body, "\n") || used + body.size() + 2 >= 120)
    body = "\n  " + margin + Join(members, ",\n  " + margin) + "\n" + margin;
  return value.is_object() ? "{" + body + "}" : "[" + body + "]";
}

// The frame has what belongs to no single key: the wrapper, the shapes of list items, and a rule across keys.
std::string GeneratedSchema() {
  KeyJson top = KeyJson::object();
  KeyJson sections = KeyJson::object();
  for (const ContractKey& key : KeyTable()) {
    KeyJson schema{{"description", key.meaning}};
    schema.update(key.value.schema);
    const Strings parts = Split(key.name, '.');
    top.emplace(parts[0], nullptr);
    (parts.size() == 1 ? top : sections[parts[0]])[parts.back()] = schema;
  }
  for (const auto& section : sections.items()) {
    const KeyJson map{{"type", {"object", "null"}}, {"additionalProperties", false}, {"properties", section.value()}};
    KeyJson& word = top[section.key()];
    word = word.is_null() ? map : KeyJson{{"oneOf", {word, map}}};
  }
  KeyJson schema = KeyJson::parse(Must(ReadFile(SourcePath("tests/contract/schema_frame.json"))));
  schema["$defs"]["contract"]["properties"].update(top);
  return FoldedJson(schema) + "\n";
}

std::string AsCode(const KeyJson& value) {
  return "`" + (value.is_string() ? value.get<std::string>() : value.dump()) + "`";
}

std::string AcceptedValues(const KeyJson& schema) {
  if (schema.contains("const")) return AsCode(schema["const"]);
  if (schema.contains("items")) return "a list";
  if (schema.contains("minimum")) return "a number from " + schema["minimum"].dump();
  if (schema.value("type", "") == "string") return "text";
  Strings words;
  for (const KeyJson& word : schema.value("enum", KeyJson{true, false})) words.push_back(AsCode(word));
  return Join(words, ", ");
}

std::string GeneratedKeyTable() {
  std::string table = "| Key | Value | Meaning | When absent |\n|---|---|---|---|\n";
  table += fmt::format("| `version` | `{0}` | The version of the format. | `{0}` |\n", kContractVersion);
  for (const ContractKey& key : KeyTable()) {
    table += fmt::format("| `{}` | {} | {} | {} |\n", key.name, AcceptedValues(key.value.schema), key.meaning,
                         key.when_absent != nullptr ? key.when_absent : AsCode(key.value.write({})));
  }
  return table;
}

void ExpectGenerated(const std::string& file, const std::string& text) {
  if (GetVariable("CELLCHECK_REWRITE")) Must(WriteFileAtomically(SourcePath(file), text));
  EXPECT_TRUE(Must(ReadFile(SourcePath(file))) == text)
      << file << " is stale; run CELLCHECK_REWRITE=1 build/test_contract";
}

TEST(KeyTable, GeneratesTheSchema) { ExpectGenerated("schemas/contract.schema.json", GeneratedSchema()); }

TEST(KeyTable, GeneratesTheTableInTheDocs) {
  std::string page = Must(ReadFile(SourcePath("docs/contract.md")));
  const size_t start = page.find("| Key |");
  ASSERT_NE(start, std::string::npos);
  ExpectGenerated("docs/contract.md", page.replace(start, page.find("\n\n", start) + 1 - start, GeneratedKeyTable()));
}

TEST(KeyTable, EveryRowIsWhole) {
  for (const ContractKey& key : KeyTable()) {
    EXPECT_TRUE(key.value.read && key.value.write && key.in_force && key.meaning) << key.name;
    EXPECT_TRUE(key.when_absent || !key.value.write({}).is_null()) << key.name;
  }
}

// Reports and certificates hold digests of this JSON. A new key keeps out of it with OmittedByDefault.
TEST(KeyTable, TheDefaultsKeepTheirReleasedJson) {
  const KeyJson released = KeyJson::parse(R"({"version": 1, "identity": {},
      "isolation": {"kernel": "shared", "processes": "deny", "ipc": "deny", "sockets": "deny", "privileges": "deny",
                    "syscalls": "deny"},
      "filesystem": {"readonly_root": true, "readonly_inputs": [], "writable_paths": [], "host_reads": "deny",
                     "host_temp": "deny", "denied_paths": [], "protected_paths": []},
      "network": {"mode": "deny", "allowed_domains": [], "denied_targets": [], "inbound": "deny"},
      "resources": {}, "environment": {}, "credentials": [],
      "cleanup": {"destroy_runtime": true, "retain_outputs_only": false}})");
  EXPECT_EQ(ContractToJson(Must(ParseContract("{}", "c"))), released.dump(2) + "\n");
}

}  // namespace
}  // namespace cellcheck
