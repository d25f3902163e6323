#include "adapters/products/product.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cctype>
#include <cstdio>

#include "adapters/products/binds.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "sandbox/supervisor/wrapper.h"

namespace cellcheck {
namespace {

constexpr uint32_t kNobodyId = 65534;

Strings PassedVariableNames(const Contract& contract) {
  Strings names = contract.allowed_variables.value_or(Strings());
  for (const Credential& credential : contract.credentials) {
    if (!credential.name.empty()) names.push_back(credential.name);
    // A product that cannot swap it must not hand the real value over instead.
    if (credential.placeholder) std::erase(names, credential.name);
  }
  std::erase_if(names, [](const std::string& name) { return name == "PATH" || name == "HOME"; });
  return names;
}

std::string ShowFile(const std::string& path, const std::string& bytes) {
  if (bytes.ends_with('\n') && Printable(bytes) == bytes) {
    return fmt::format("cat > {} <<'END_OF_FILE'\n{}END_OF_FILE\n", ShellQuote(path), bytes);
  }
  std::string escaped;
  for (const char byte : bytes) escaped += fmt::format("\\{:o}", static_cast<unsigned char>(byte));
  return fmt::format("printf '{}' > {}\n", escaped, ShellQuote(path));
}

// One option to a line.
std::string ShowCommand(const Strings& argv) {
  std::string text;
  for (const std::string& word : argv) {
    if (!text.empty()) text += word.starts_with('-') && argv.size() > 8 ? " \\\n  " : " ";
    text += ShellQuote(word);
  }
  return text + "\n";
}

// Most products hand their own limit down to the job.
Strings WithOpenFiles(const Contract& contract, Strings argv) {
  if (const std::optional<int64_t> limit = OpenFilesFor(contract))
    argv.insert(argv.begin(), {"prlimit", fmt::format("--nofile={}:", *limit)});
  return argv;
}

class SupervisedCell : public ProcessCell {
 public:
  // The grace is the supervisor's, to stop what it started.
  SupervisedCell(Child supervisor, Strings stubs) : ProcessCell(std::move(supervisor), 5s), stubs_(std::move(stubs)) {}

  std::optional<ExitStatus> Wait(Deadline deadline) override {
    const std::optional<ExitStatus> status = ProcessCell::Wait(deadline);
    if (status) RemoveStubs();
    return status;
  }

 private:
  // One that is no longer empty is the job's work, and stays to be seen.
  void RemoveStubs() {
    for (const std::string& stub : std::exchange(stubs_, {})) {
      const std::optional<struct stat> info = Inspect(stub);
      if (!info || RealPath(stub).value_or("") != stub) continue;
      if (S_ISDIR(info->st_mode) || info->st_size == 0) (void)remove(stub.c_str());
    }
  }

  Strings stubs_;
};

}  // namespace

ProductBackend::ProductBackend(Product product) : product_(std::move(product)) {
  traits_.name = product_.name;
  traits_.launcher = Launcher::kAdapters;
  traits_.runs_image = product_.images != Product::Images::kIgnored;
  if (!traits_.runs_image) traits_.ignores_image = "`" + product_.name + "` runs in the host's own files";
}

void ProductBackend::Gather(const BackendContext& context) {
  if (traits_.runs_image) image_source_.Gather(context, product_.name == "podman" ? "podman" : "docker");
}

Status ProductBackend::Prepare(const BackendContext& context) {
  self_ = context.self;
  traits_.adapter_clauses = SupervisedClauses(context.contract);
  traits_.program = TRY(While("`" + product_.name + "` is not installed", FindProgram(product_.program)));
  if (product_.needs_root && geteuid() != 0) return Fail("the `" + product_.name + "` adapter needs root; use sudo");
  traits_.version = TRY(ProgramVersion(traits_.program));
  if (product_.images == Product::Images::kNeeded || (traits_.runs_image && context.contract.image)) {
    const Image image = TRY(image_source_.Load(context));
    image_root_ = image.root;
    TRY(MakeScratchMountPoints(image_root_, context.contract));
    traits_.image_digest = image.digest;
    if (!image.digest.empty()) traits_.contract_image_digests = {image.digest};
  }
  return SetUp(context);
}

Result<std::unique_ptr<Cell>> ProductBackend::Start(const CellRequest& request) {
  const Launch launch = TRY(Translate(request));
  for (const auto& [path, bytes] : launch.files) {
    TRY(MakeFolders(ParentOf(path)));
    TRY(WriteFileAtomically(path, bytes, 0600));
  }
  const WrapperOptions options{.start_allowance = traits_.start_timeout,
                               .stop_command = launch.stop,
                               .grace = launch.grace,
                               .image_digest = traits_.image_digest};
  const Command command{Supervised(self_, request, WithOpenFiles(request.contract, launch.argv), options),
                        launch.environment.value_or(request.environment), request.workspace};
  return std::unique_ptr<Cell>(std::make_unique<SupervisedCell>(TRY(Spawn(command, request.spawn)), launch.stubs));
}

Result<std::string> ProductBackend::DescribeLaunch(const CellRequest& request) {
  // The caller's values may be secrets.
  CellRequest shown = request;
  for (const std::string& name : PassedVariableNames(request.contract)) {
    SetVariable(shown.environment, name, "value-of-" + name);
  }
  const Launch launch = TRY(Translate(shown));
  std::string text;
  for (const auto& [path, bytes] : launch.files) text += ShowFile(path, bytes);
  text += "cd " + ShellQuote(request.workspace) + "\n";
  if (launch.environment) text += "env -i " + ShellJoin(*launch.environment) + " \\\n";
  text += ShowCommand(WithOpenFiles(request.contract, launch.argv));
  if (traits_.adapter_clauses.empty()) return text;
  return text + "# cellcheck's adapter, not this command, enforces " + Join(traits_.adapter_clauses, ", ") + "\n";
}

Strings JobEnvironment(const CellRequest& request, const std::string& home) {
  Strings environment{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + home};
  if (const std::optional<Strings>& allowed = request.contract.allowed_variables) {
    std::erase_if(environment, [&](const std::string& entry) { return !Has(*allowed, VariableName(entry)); });
  }
  for (const std::string& name : PassedVariableNames(request.contract)) {
    const std::optional<std::string> value = FindVariable(request.environment, name);
    if (value) SetVariable(environment, name, *value);
  }
  return environment;
}

std::optional<int64_t> OpenFilesFor(const Contract& contract) {
  rlimit own{};
  if (!contract.resources.open_files || getrlimit(RLIMIT_NOFILE, &own) != 0) return std::nullopt;
  return std::clamp(static_cast<rlim_t>(*contract.resources.open_files), own.rlim_cur, own.rlim_max);
}

JobIdentity IdentityFor(const Contract& contract) {
  if (contract.identity.caller) return {getuid(), getgid()};
  const uint32_t uid = contract.identity.uid.value_or(kNobodyId);
  return {uid, contract.identity.gid.value_or(uid)};
}

Strings WithoutInheritedDescriptors(const Strings& argv, const std::string& file_as_3) {
  const std::string script =
      R"(for fd in /proc/self/fd/*; do fd=${fd##*/}; ((fd < 3)) || exec {fd}>&-; done; exec env -u PWD -u SHLVL -u _ "$@")";
  Strings wrapped{"bash", "--norc", "-c", file_as_3.empty() ? script : script + R"( 3<"$0")",
                  file_as_3.empty() ? "bash" : file_as_3};
  Append(wrapped, argv);
  return wrapped;
}

Result<std::string> ProgramVersion(const std::string& program) {
  const std::string text = TRY(Output({.argv = {program, "--version"}}));
  for (const std::string& word : Split(text.substr(0, text.find('\n')), ' ')) {
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) return Printable(word.substr(0, word.find(',')));
  }
  return std::string();
}

}  // namespace cellcheck
