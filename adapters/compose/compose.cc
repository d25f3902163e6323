#include "adapters/compose/compose.h"

#include <fmt/core.h>

#include "adapters/compose/project.h"
#include "adapters/image/image.h"
#include "adapters/wrap/entrypoint.h"
#include "adapters/wrap/line_edits.h"
#include "adapters/wrap/machine_reach.h"
#include "adapters/wrap/redirection.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

const char* WhyComposeOptionIsDropped(const RunOption& option, bool sealed) {
  if (Has({"detach", "quiet", "tty", "no-tty", "no-TTY"}, option.name)) return "the probe reports on its output";
  if (Has({"build", "pull"}, option.name)) return "cellcheck pulls and builds nothing";
  if (option.name == "name") return "several cells run at once";
  if (option.name == "use-aliases" && !sealed) return "your own containers have those names";
  if (option.name == "label" && !sealed) return "your own router may go by it";
  if (option.name == "remove-orphans") return "the project is a copy";
  if (option.name == "dry-run") return "a cell has to start";
  return nullptr;
}

class ComposeBackend : public Backend {
 public:
  ComposeBackend(ComposeLine line, const BackendChoice& choice)
      : source_{std::move(line), choice.launcher_folder}, entrypoint_choice_(choice.entrypoint) {
    const std::string& standalone = source_.line.standalone;
    traits_ = {.name = standalone.empty() ? "docker compose run" : "docker-compose run",
               .program = FindProgram(standalone.empty() ? "docker" : standalone).value_or(""),
               .runs_image = true,
               .has_users_image = true,
               .start_timeout = 60s};
  }

  BackendTraits Traits() const override { return traits_; }

  void Gather(const BackendContext& context) override {
    source_.folder = NormalizePath(JoinPath(context.here, source_.folder));
    sealed_ = context.sealed;
    files_.emplace(context);
    model_ = source_.ReadWhole(CurrentEnvironment());
    if (model_) engine_.Gather(source_.line.client, NeedsOfProject(*model_, Job()), context);
  }

  Status Prepare(const BackendContext& context) override {
    if (!model_ || !files_) return Failure(model_.error());
    TRY(engine_.Start(context, *files_, "run `docker compose pull` or `docker compose build` first"));
    const std::string image_name = ImageOfService(*model_, Job());
    const EngineImage image = TRY(engine_.Image(image_name));
    // Again, since the stage has other variables than the machine.
    project_ = std::make_unique<ComposeProject>(source_, TRY(source_.ReadWhole(CurrentEnvironment())), engine_);
    TRY(project_->Up(context, *files_, image.id, RunLine{.options = source_.line.run_options}.Values("env")));

    setting_ = {.here = source_.folder, .home = CallersHome(), .is_private = engine_.IsPrivate()};
    RunLine container = RunLineOfService(project_->Model(), source_.line);
    container.image = image.id;
    const Json& own = Member(project_->Model(), "services", Job(), "entrypoint");
    entrypoint_ = TRY(DecideEntrypoint(container, own.is_null() ? std::nullopt : std::optional(TextsOf(own)),
                                       entrypoint_choice_, setting_, engine_.Engine(), context));
    setting_.copies = entrypoint_.copies;
    TRY(GuardMissingSources(context, *files_));
    DecideHooks(context.contract);

    traits_.version = engine_.Engine().Version();
    traits_.one_at_a_time = project_->HasFixedAddress();
    traits_.start_timeout += entrypoint_.delay;
    traits_.contract_image_digests = TRY(DigestsOfImageFile(context));
    traits_.image_digest = TRY(engine_.DigestToReport(image_name, context.contract, traits_.contract_image_digests));
    for (const auto& parts : {engine_.Untested(), project_->Untested(), entrypoint_.untested})
      traits_.untested.insert(traits_.untested.end(), parts.begin(), parts.end());
    ListEdits(context.contract);
    for (const std::string& edit : edits_) context.note("--wrap: " + edit);
    return {};
  }

  Result<std::unique_ptr<Cell>> Start(const CellRequest& request) override {
    if (!project_) return Fail("the project was not prepared");
    // With this cell's variables, so that a decoy secret goes wherever a real one would.
    Json job = Member(TRY(source_.ReadJob(request.environment)), "services", Job());
    const Redirection redirection = Redirect(job, request);
    TRY(MakeStandIns(redirection));
    TRY(AddEntrypointToKit(entrypoint_, request, redirection.workdir));
    ApplyRedirection(redirection, job);
    for (const std::string& key : dropped_hooks_) job.erase(key);
    job["volumes"].push_back(ComposeBind(request.kit, request.kit_in_cell, true));
    const CellCommand command = CommandOfCell(entrypoint_, request, redirection.workdir);
    job["entrypoint"] = Strings{command.words.front()};
    job["command"] = Strings(command.words.begin() + 1, command.words.end());
    if (!command.workdir.empty()) job["working_dir"] = command.workdir;
    TRY(WriteComposeModel(project_->ModelForCell(std::move(job), Job(), request), ModelFile(request)));
    std::unique_ptr<Cell> client = TRY(StartProcessCell(request, {.argv = Words(request), .folder = source_.folder}));
    return project_->Watch(engine_.Engine().Own(std::move(client), request.run_id));
  }

  Result<std::string> DescribeLaunch(const CellRequest& request) override {
    if (!project_) return Fail("the project was not prepared");
    std::string text = "# The file is what `docker compose config` prints, with the probe as the service's command.\n";
    for (const std::string& edit : edits_) text += "# " + ReplaceAll(edit, "\n", " ") + "\n";
    return text + ShellJoin(Words(request)) + "\n";
  }

  void Finish() override { engine_.Finish(); }

 private:
  const std::string& Job() const { return source_.line.service; }
  static std::string ModelFile(const CellRequest& request) { return JoinPath(request.scratch, "compose.json"); }

  Redirection Redirect(const Json& job, const CellRequest& request) const {
    return RedirectMounts(MountsOfService(job), TextOf(Member(job, "working_dir")), request, setting_);
  }

  // The engine would create a source that is missing. It outlives each job, and is as much a leak as one that is there.
  Status GuardMissingSources(const BackendContext& context, RealFiles& files) {
    const Json& job = Member(project_->Model(), "services", Job());
    const std::vector<RunMount> mounts = MountsOfService(job);
    const Redirection redirection = Redirect(job, RequestForAnyCell(context.contract));
    for (size_t i = 0; i < mounts.size(); ++i) {
      const std::string& source = mounts[i].source;
      if (mounts[i].type != "bind" || IsWithin(redirection.sources[i].path, "{workspace}") || Exists(source)) continue;
      // Outside the project, the stage may yet put a decoy there.
      if (IsWithin(source, source_.folder) || !files.Cover(source))
        setting_.copies[source] = TRY(files.StandIn(source));
    }
    return {};
  }

  // No trial shows what a hook does, so it runs only where it could change nothing real.
  void DecideHooks(const Contract& contract) {
    const Json& job = Member(project_->Model(), "services", Job());
    const RunLine line = RunLineWithHooks(project_->Model(), source_.line);
    const std::vector<RunMount> mounts = MountsOf(line);
    const Redirection redirection =
        RedirectMounts(mounts, line.Value("workdir").value_or(""), RequestForAnyCell(contract), setting_);
    for (const char* key : kComposeHooks) {
      if (Member(job, key).empty()) continue;
      const Strings written = RealPathsWritten(mounts, redirection);
      const std::string why = written.empty() ? HowCellReachesTheMachine(line, redirection, setting_, sealed_)
                                              : "it can change " + written[0];
      if (why.empty()) continue;
      dropped_hooks_.emplace_back(key);
      traits_.untested.push_back({clause::kNetworkMode,
                                  fmt::format("The job's {} hook did not run, because {}.", key, why),
                                  "If it sets up the sandbox, do that in the entrypoint, and add --entrypoint keep."});
    }
  }

  Strings Words(const CellRequest& request) const {
    Strings words = project_->Program(ModelFile(request));
    Append(words, {"run", "--no-deps", "-T"});
    for (const RunOption& option : source_.line.run_options) {
      // These are part of the service by now.
      if (WhyComposeOptionIsDropped(option, sealed_) || Has({"entrypoint", "volume", "workdir"}, option.name)) continue;
      Append(words, option.name == "publish" ? Strings{"--publish", WithAnyHostPort(option.value)} : option.words);
    }
    words.push_back(Job());
    return words;
  }

  void ListEdits(const Contract& contract) {
    for (const RunOption& option : source_.line.run_options) {
      if (const char* why = WhyComposeOptionIsDropped(option, sealed_))
        edits_.push_back(fmt::format("removed --{} ({})", option.name, why));
    }
    const Json& job = Member(project_->Model(), "services", Job());
    const std::vector<RunMount> mounts = MountsOfService(job);
    Redirection redirection = Redirect(job, RequestForAnyCell(contract));
    for (size_t i = 0; i < mounts.size(); ++i) {
      const Redirection::Source& source = redirection.sources[i];
      if (mounts[i].type == "bind" && source.path != mounts[i].source)
        edits_.push_back(fmt::format("changed the mount of {} to {} ({})", mounts[i].source, source.path, source.why));
    }
    traits_.project_folder = redirection.stand_ins["{workspace}"];
    if (!entrypoint_.note.empty()) edits_.push_back(entrypoint_.note);
    if (engine_.IsPrivate()) edits_.emplace_back("a private docker in the stage runs copies of the project's images");
  }

  ComposeSource source_;
  std::string entrypoint_choice_;
  BackendTraits traits_;
  Result<Json> model_ = Fail("the project was not read");
  std::optional<RealFiles> files_;
  ProjectEngine engine_;
  std::unique_ptr<ComposeProject> project_;
  WrapSetting setting_;
  Entrypoint entrypoint_;
  Strings dropped_hooks_;
  Strings edits_;
  bool sealed_ = true;
};

}  // namespace

Result<std::unique_ptr<Backend>> MakeComposeBackend(const BackendChoice& choice) {
  ComposeLine line = TRY(While("--wrap", ParseComposeLine(choice.launcher)));
  return std::unique_ptr<Backend>(std::make_unique<ComposeBackend>(std::move(line), choice));
}

}  // namespace cellcheck
