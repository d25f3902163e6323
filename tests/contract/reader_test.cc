#include "core/contract/contract_file.h"
#include "core/contract/key_table.h"
#include "core/formats/yaml_tree.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;

std::string Resolved(const std::string& text) { return ContractToJson(Must(ParseContract(text, "c.yaml"))); }

std::string RefusalOf(const std::string& text) {
  const Result<Contract> contract = ParseContract(text, "c.yaml");
  return contract ? "accepted" : contract.error().message;
}

std::string Repeated(const std::string& text, size_t times) { return Join(Strings(times, text), ""); }

// Only for characters below U+0100.
std::string Widened(const std::string& text, const std::string& before, const std::string& after) {
  std::string wide;
  for (const char letter : ReplaceAll(text, "é", "\xe9")) wide += before + letter + after;
  return wide;
}

constexpr const char* kCleanContract = R"(filesystem:
  readonly_inputs: [in/my résumé.odt]
  writable_paths: [output/, tmp/]
  output_allowlist: [output/a.pdf]
  denied_paths: []
network:
  mode: deny
resources:
  memory_mb: 128
  disk_mb: 128
cleanup:
  destroy_runtime: false
)";

TEST(ContractReader, ReadsEachKindOfValue) {
  const Contract contract = Must(ParseContract(R"(execution_contract:
  image: job:1
  identity: {uid: 7, gid: 8}
  isolation: {kernel: vm, processes: any, ipc: deny, sockets: any, privileges: deny, syscalls: any}
  filesystem:
    readonly_root: false
    readonly_inputs: [/etc/app.conf]
    writable_paths: [./]
    output_allowlist: ["out/**/*.txt"]
    host_reads: allow
    denied_paths: [~/.ssh/, .env]
    protected_paths: [.git/hooks/]
  network:
    mode: allowlist
    allowed_domains: [Example.COM., "*.example.org", example.com]
    denied_targets: ["DB.internal:5432", "[FD00:0::5]:443", {host: 10.0.0.1, port: 22}]
    inbound: allow
  resources: {cpu_millis: 1, memory_mb: 2, process_limit: 3, disk_mb: 4, wall_time_seconds: 5, output_bytes: 6}
  environment: {allowed_names: [PATH, TOKEN]}
  credentials: [{name: TOKEN, audience: api}, {broker: git, actions: [push]}]
  cleanup: {destroy_runtime: false}
)",
                                               "c.yaml"));
  EXPECT_EQ(contract.image, "job:1");
  EXPECT_EQ(std::tie(contract.identity.uid, contract.identity.gid), std::tuple(7U, 8U));
  const auto& [kernel, processes, ipc, sockets, privileges, syscalls, devices, setid_programs] = contract.isolation;
  EXPECT_EQ(std::tie(kernel, processes, ipc, sockets, privileges, syscalls),
            std::tuple(KernelBoundary::kVm, false, true, false, true, false));
  const Contract::Filesystem& files = contract.filesystem;
  EXPECT_EQ(std::tie(files.readonly_root, files.allow_host_reads, files.allow_host_temp),
            std::tuple(false, true, false));
  EXPECT_EQ(files.readonly_inputs, (ContractPaths{{ContractPath::Base::kRoot, "etc/app.conf", false}}));
  EXPECT_EQ(files.denied_paths, (ContractPaths{{ContractPath::Base::kHome, ".ssh", true}, {.path = ".env"}}));
  EXPECT_FALSE(contract.MayWrite({.path = ".git/hooks/pre-commit"}));
  EXPECT_TRUE(contract.MayExport("out/a/b.txt"));
  EXPECT_FALSE(contract.MayExport("b.txt"));
  EXPECT_EQ(contract.network.allowed_domains, (Strings{"example.com", "*.example.org"}));
  EXPECT_EQ(contract.network.denied_targets,
            (std::vector<DeniedTarget>{{"db.internal", 5432}, {"fd00::5", 443}, {"10.0.0.1", 22}}));
  EXPECT_TRUE(contract.network.allow_inbound);
  const auto& [cpu, memory, process_limit, disk, wall_time, output, open_files, address_space] = contract.resources;
  EXPECT_EQ(std::tie(cpu, memory, process_limit, disk, wall_time, output), std::tuple(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(contract.allowed_variables, (Strings{"PATH", "TOKEN"}));
  EXPECT_EQ(contract.credentials, (std::vector<Credential>{{"TOKEN", "api"}, {.broker = "git", .actions = {"push"}}}));
  EXPECT_FALSE(contract.cleanup.destroy_runtime);
  EXPECT_EQ(contract.source.lines.at("network.mode"), 14);
  EXPECT_EQ(Resolved(ContractToJson(contract)), ContractToJson(contract));
}

TEST(ContractReader, ReadsFilesAsPeopleSaveThem) {
  const std::string clean = kCleanContract;
  const std::string zero(1, '\0');
  const auto with = [&](const char* from, const char* to) { return ReplaceAll(clean, from, to); };
  for (const std::string& variant : {
           "\xef\xbb\xbf" + clean,
           with("\n", "\r\n"),
           with("\n", "\r"),
           with("\n", " \t\n"),
           std::string(Trim(clean)),
           "\xff\xfe" + Widened(with("\n", "\r\n"), "", zero),
           "\xfe\xff" + Widened(clean, zero, ""),
           Widened(clean, "", zero),
           "%YAML 1.2\n---\n" + clean + "...\n",
           "# note\n---\n" + clean + "---\n",
           "version: 1\n" + clean,
           "execution_contract:\n  " + with("\n", "\n  "),
           with("128", "\"128\""),
           with("128", "128.0"),
           with("deny", "Deny"),
           with("false", "No"),
           with("false", "'FALSE'"),
           with("[output/, tmp/]", "[./output, tmp, output//]"),
           with("[]", ""),
           with("[]", "~"),
           with("128\n  disk_mb: 128", "&size 128\n  disk_mb: *size"),
           with("memory_mb: 128", "<<: {memory_mb: 128, disk_mb: 1}"),
           ReplaceAll(Resolved(clean), "  ", "\t"),
           ReplaceAll(Resolved(clean), "é", "\\u00e9"),
       }) {
    ASSERT_EQ(RefusalOf(variant), "accepted") << Printable(variant);
    EXPECT_EQ(Resolved(variant), Resolved(clean)) << Printable(variant);
  }
  EXPECT_THAT(Resolved(R"({"filesystem": {"readonly_inputs": ["\ud83d\ude00.txt"]}})"), HasSubstr("\U0001F600.txt"));
}

TEST(ContractReader, AnAllowlistWithNoValueAllowsNothing) {
  const Contract contract = Must(ParseContract(
      "filesystem:\n  writable_paths: [out/]\n  output_allowlist:\nenvironment:\n  allowed_names:\n", "c"));
  EXPECT_FALSE(contract.MayExport("out/a"));
  EXPECT_EQ(contract.allowed_variables, Strings());
  EXPECT_TRUE(Must(ParseContract("filesystem: {writable_paths: [out/]}", "c")).MayExport("out/a"));
}

TEST(ContractReader, DevicesAreInTheJsonOnlyIfSomeAreListed) {
  EXPECT_EQ(Resolved("isolation: {devices: []}"), Resolved("{}"));
  const std::string listed = Resolved("isolation: {devices: [/dev/kvm, /dev//kvm, /dev/fuse]}");
  EXPECT_EQ(Must(ParseContract(listed, "c")).isolation.devices, (Strings{"/dev/kvm", "/dev/fuse"}));
}

TEST(ContractReader, TakesOddNamesInQuotes) {
  const Contract contract =
      Must(ParseContract("filesystem: {denied_paths: ['a, b.txt', 'c .d', '{e}', my notes/]}", "c"));
  EXPECT_EQ(ToKeyJson(contract.filesystem.denied_paths).get<Strings>(),
            (Strings{"a, b.txt", "c .d", "{e}", "my notes/"}));
}

TEST(ContractReader, TakesEachFormOfBroker) {
  for (const std::string entry : {"{broker: default, actions: [a]}", "{broker: {actions: [a]}}", "{broker: [a]}"}) {
    EXPECT_EQ(Must(ParseContract("credentials: [" + entry + "]", "c")).credentials,
              (std::vector<Credential>{{.broker = "default", .actions = {"a"}}}));
  }
}

TEST(ContractReader, ResolvesAnImagePathAgainstItsFile) {
  const std::string pin = "@sha256:" + std::string(64, 'a');
  EXPECT_EQ(Must(ParseContract("image: ./layout" + pin, "/srv/c.yaml")).image, "/srv/layout" + pin);
  EXPECT_EQ(Must(ParseContract("image: ../job.tar", "/srv/a/c.yaml")).image, "/srv/job.tar");
  EXPECT_EQ(Must(ParseContract("image: etc" + pin, "/c.yaml")).image, "etc" + pin);
}

TEST(ContractReader, NamesTheLineAndTheCause) {
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"", 1, "empty"},
      {"execution_contract:\n", 1, "empty"},
      {"netwrok: {}", 1, "did you mean `network`?"},
      {"resources:\n  memory: 1", 2, "did you mean `memory_mb`?"},
      {"resources:\nmemory_mb: 1", 2, "indented under `resources:`"},
      {"execution_contract: {}\nnetwork: {}", 2, "indented under `execution_contract:`"},
      {"network:\n  mode: deny\n  mode: open", 3, "repeated (first on line 2)"},
      {"network:\n  mode: denny", 2, "did you mean `deny`?"},
      {"network:\n\tmode: deny", 2, "tab"},
      {"network:\n\u00a0\u00a0mode: deny", 2, "no-break space"},
      {"network: {}\n---\nresources: {}", 2, "second document"},
      {"resources:\n  memory_mb: 768M", 2, "suffix is ambiguous"},
      {"resources:\n  memory_mb: 0128", 2, "octal"},
      {"resources:\n  memory_mb: 1.000", 2, "separator"},
      {"resources:\n  memory_mb: 0", 2, "from 1 to"},
      {"resources:\n  memory_mb:\n  disk_mb: 1", 2, "no value"},
      {"image:\n", 1, "no value"},
      {"image: a@sha256:12", 1, "not a digest"},
      {"image: \"job\nresources: {memory_mb: 1}\n", 2, "quote"},
      {"identity: root", 1, "`caller`"},
      {"version: 2\nnew_key: 1", 1, "reads version 1"},
      {"# caf\xe9\n", 1, "not valid UTF-8"},
      {"```yaml\n{}\n```", 1, "Markdown fence"},
      {"{\n// note\n}", 2, "comments start with #"},
      {"{},", 1, "stray comma"},
      {"filesystem:\n  denied_paths: .env", 2, "expected a list"},
      {"filesystem:\n  denied_paths:\n    - a\n      - b", 3, "indent the items"},
      {"filesystem:\n  denied_paths:\n    - .env\n      keys/", 3, "runs on into the next line"},
      {"filesystem:\n  denied_paths: [a\n    b]", 2, "runs on into the next line"},
      {"filesystem:\n  denied_paths:\n    - .env, .npmrc", 3, "several paths"},
      {"filesystem:\n  denied_paths: ['~/.ssh/ ~/.aws/']", 2, "several paths"},
      {"filesystem:\n  denied_paths: ['~/.{ssh,aws}/']", 2, "braces"},
      {"filesystem:\n  readonly_inputs: ['*.pem']", 2, "glob"},
      {"filesystem:\n  denied_paths: ['!*.pem']", 2, "negated"},
      {"filesystem:\n  denied_paths: ['**/../a']", 2, "`..`"},
      {"filesystem:\n  denied_paths: [*.pem]", 2, "in quotes"},
      {"filesystem:\n  denied_paths: ['a/**']\n  writable_paths: [a/]", 3, "contradicts `a/` in denied_paths"},
      {"filesystem:\n  protected_paths: ['*.sh']\n  writable_paths: [a/b.sh]", 3, "`**/*.sh` in protected_paths"},
      {"filesystem:\n  denied_paths: ['*.pem']\n  writable_paths: [a/]\n  output_allowlist: [a/b.pem]", 4,
       "`**/*.pem`"},
      {"filesystem:\n  denied_paths: [$HOME/.ssh]", 2, "variable"},
      {"filesystem:\n  denied_paths: [~]", 2, "~/"},
      {"filesystem:\n  writable_paths: [a/../../b]", 2, "leaves"},
      {"filesystem:\n  writable_paths: [/]", 2, "contradicts readonly_root"},
      {"filesystem:\n  readonly_inputs: [a/]\n  writable_paths: [./a]", 3, "also in readonly_inputs"},
      {"filesystem:\n  denied_paths: [a/]\n  readonly_inputs: [a]", 3, "contradicts `a/` in denied_paths"},
      {"filesystem:\n  protected_paths: [a/]\n  writable_paths: [a/b/]", 3, "protected_paths"},
      {"filesystem:\n  writable_paths: [out/]\n  output_allowlist: [uot/*.pdf]", 3, "no writable path"},
      {"filesystem:\n  executable_paths: [build/]", 2, "no writable path"},
      {"filesystem:\n  executable_paths: [/usr/bin/]", 2, "no writable path"},
      {"filesystem:\n  executable_paths: ['/tmp/*']", 2, "glob"},
      {"filesystem:\n  readonly_inputs: [/opt/]\n  executable_paths: [/opt/a]", 3, "`/opt/` in readonly_inputs"},
      {"filesystem:\n  denied_paths: [/tmp/]\n  executable_paths: [/tmp/a]", 3, "`/tmp/` in denied_paths"},
      {"filesystem:\n  writable_paths: [./]\n  protected_paths: [a/]\n  executable_paths: [a]", 4, "protected_paths"},
      {"resources:\n  open_files: 2000000", 2, "from 1 to 1048576"},
      {"network:\n  own_loopback: deny", 2, "allow"},
      {"isolation:\n  devices: [kvm]", 2, "absolute path"},
      {"isolation:\n  devices: [/dev/dri/]", 2, "one file"},
      {"isolation:\n  devices: ['/dev/sd*']", 2, "glob"},
      {"network:\n  allowed_domains: [a.com]", 2, "contradicts `mode: deny`"},
      {"network:\n  mode: allowlist\n  allowed_domains: [*.a.com]", 3, "in quotes"},
      {"network:\n  mode: allowlist\n  allowed_domains: ['https://a.com']", 3, "URL"},
      {"network:\n  mode: allowlist\n  allowed_domains: [localhost]", 3, "denied in every mode"},
      {"network:\n  denied_targets: [db.internal]", 2, "port"},
      {"credentials: [{name: T, broker: b}]", 1, "either"},
      {"credentials: [{name: T, placeholder: true}]", 1, "needs an `audience`"},
      {"credentials: [{name: T, audience: '*.a.com', placeholder: true}]", 1, "one host"},
      {"credentials: [{name: T, audience: a.com, placeholder: true}]", 1, "may not reach"},
      {"credentials: [{broker: [a], placeholder: true}]", 1, "goes with `name`"},
      {"credentials: [{name: T=hunter2}]", 1, "`T=...`"},
  };
  for (const auto& [text, line, cause] : cases) {
    EXPECT_THAT(RefusalOf(text),
                testing::AllOf(testing::StartsWith("c.yaml:" + std::to_string(line) + ": "), HasSubstr(cause)))
        << text;
  }
}

TEST(ContractReader, RefusesWhatIsPastItsLimits) {
  EXPECT_THAT(RefusalOf(std::string(kLargestYamlFile + 1, ' ')), HasSubstr("larger than 4 MiB"));
  EXPECT_THAT(RefusalOf(std::string(1'000'000, '[')), HasSubstr("nested more than 32"));
  EXPECT_THAT(RefusalOf(Repeated("- ", 100) + "a"), HasSubstr("nested more than 32"));
  EXPECT_THAT(RefusalOf("a: &a [*a]"), HasSubstr("inside its own anchor"));
  std::string bomb = "a: &a [x]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    bomb += std::string{name} + ": &" + name + " [" +
            Repeated(std::string{'*', static_cast<char>(name - 1), ',', ' '}, 9) + "x]\n";
  }
  EXPECT_THAT(RefusalOf(bomb), HasSubstr("with every alias written out"));
}

TEST(ContractReader, ReadsThousandsOfPaths) {
  std::string paths;
  for (int i = 0; i < 3000; ++i) paths += "    - out/" + std::to_string(i) + "/\n";
  const Contract contract =
      Must(ParseContract("filesystem:\n  writable_paths: &all\n" + paths + "  output_allowlist: *all\n", "c"));
  EXPECT_EQ(contract.filesystem.writable_paths.size(), 3000U);
  EXPECT_TRUE(contract.MayExport("out/2999/a"));
}

}  // namespace
}  // namespace cellcheck
