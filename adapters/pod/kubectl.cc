#include "adapters/pod/kubectl.h"

#include <poll.h>

#include <array>

#include "core/formats/json_input.h"
#include "core/os/environment.h"
#include "core/os/files.h"

namespace cellcheck {
namespace {

constexpr const char* kObjectOnEachLine = R"(jsonpath={@}{"\n"})";

Result<std::string> OutputOfKubectl(const Command& command, const std::string& input) {
  Captured done = TRY(Capture(command, {.timeout = 60s, .input = input}));
  if (done.status.Succeeded()) return std::move(done.out);
  if (done.timed_out) return Fail("the cluster's API did not answer");
  // What it logs on the way starts with a letter and the date.
  Strings said = Split(done.err, '\n');
  std::erase_if(said, [](const std::string& line) { return line.size() > 5 && ParseInteger(line.substr(1, 4)); });
  return Fail(said.empty() ? "kubectl ended with " + done.status.Describe() : Printable(Join(said, " ")));
}

Result<std::string> Reprint(const std::string& manifest, const char* format) {
  return OutputOfKubectl(
      {{TRY(FindKubectl()), "patch", "--local", "-f", "-", "--type", "merge", "-p", "{}", "-o", format}}, manifest);
}

}  // namespace

Result<std::string> FindKubectl() { return FindProgram(GetVariable("KUBECTL").value_or("kubectl")); }

Result<Kubectl> Kubectl::Open(const std::string& context, const std::string& in_namespace) {
  Kubectl kubectl;
  kubectl.program_ = TRY(FindKubectl());
  kubectl.context_ = context;
  const Result<Json> config = kubectl.Object({"config", "view", "--minify"});
  // A pod's own service account needs no kubeconfig.
  const std::optional<std::string> own_cluster = GetVariable("KUBERNETES_SERVICE_HOST");
  if (!config && (!own_cluster || !context.empty())) return Failure(config.error());
  const Json current = config.value_or(Json());
  kubectl.context_ = TextOf(Member(current, "current-context"));
  kubectl.server_ = own_cluster.value_or("");
  kubectl.namespace_ = Trim(ReadSmallFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace").value_or(""));
  for (const Json& each : Member(current, "clusters")) kubectl.server_ = TextOf(Member(each, "cluster", "server"));
  for (const Json& each : Member(current, "contexts"))
    kubectl.namespace_ = TextOf(Member(each, "context", "namespace"));
  if (kubectl.namespace_.empty()) kubectl.namespace_ = "default";
  return in_namespace.empty() ? kubectl : kubectl.In(in_namespace);
}

Kubectl Kubectl::In(const std::string& other_namespace) const {
  Kubectl other = *this;
  other.namespace_ = other_namespace;
  return other;
}

std::string Kubectl::Describe() const {
  return (context_.empty() ? "this pod's cluster" : "the context " + context_) + " (" + server_ + "), namespace " +
         namespace_;
}

Command Kubectl::CommandFor(const Strings& arguments) const {
  Command command{{program_}};
  if (!context_.empty()) command.argv.push_back("--context=" + context_);
  if (!namespace_.empty()) command.argv.push_back("--namespace=" + namespace_);
  Append(command.argv, arguments);
  return command;
}

Result<std::string> Kubectl::Text(const Strings& arguments, const std::string& input) const {
  return OutputOfKubectl(CommandFor(arguments), input);
}

Result<Json> Kubectl::Object(Strings arguments, const std::string& input) const {
  Append(arguments, {"-o", "json"});
  const std::string text = TRY(Text(arguments, input));
  return Trim(text).empty() ? Json() : ParseJson(text);
}

// The server validates it, which saves fetching the schema.
Result<Json> Kubectl::Create(const Json& object, bool dry_run) const {
  return Object({"create", "--validate=false", dry_run ? "--dry-run=server" : "--dry-run=none", "-f", "-"},
                JsonForTool(object));
}

Status Kubectl::Watch(Strings what, Deadline deadline, int cancel,
                      const std::function<Result<bool>(const Json&)>& is_enough) const {
  Pipe states = TRY(MakePipe());
  const Fd complaints = TRY(FileInMemory());
  what.insert(what.begin(), {"get", "--watch", "-o", kObjectOnEachLine});
  const Child watch = TRY(Spawn(CommandFor(what), {.out = states.write.Get(), .err = complaints.Get()}));
  states.write.Close();
  for (std::string pending;;) {
    std::array<pollfd, 2> watched{{{states.read.Get(), POLLIN, 0}, {cancel, POLLIN, 0}}};
    poll(watched.data(), watched.size(), PollTimeout(deadline));
    if (watched[1].revents != 0) return Fail("the run was interrupted");
    if (Passed(deadline)) return Fail("it took too long", ETIMEDOUT);
    if (watched[0].revents == 0) continue;
    const std::string more = TRY(ReadSome(states.read.Get()));
    if (more.empty()) return Fail("the watch ended: " + Printable(Trim(TRY(ReadBack(complaints.Get(), 2000)))));
    pending += more;
    for (size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      if (TRY(is_enough(TRY(ParseJson(pending.substr(0, end)))))) return {};
    }
  }
}

Result<std::vector<Json>> ObjectsInManifest(const std::string& text) {
  std::vector<Json> objects;
  for (const std::string& line : Split(TRY(Reprint(text, kObjectOnEachLine)), '\n'))
    objects.push_back(TRY(ParseJson(line)));
  return objects;
}

Result<std::string> ManifestOfObjects(const std::vector<Json>& objects) {
  // Given several at once, kubectl prints no separator between them.
  Strings documents;
  documents.reserve(objects.size());
  for (const Json& object : objects) documents.push_back(TRY(Reprint(JsonForTool(object), "yaml")));
  return Join(documents, "---\n");
}

}  // namespace cellcheck
