#include "adapters/driver/driver_protocol.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/os/files.h"

namespace cellcheck {
namespace {

using DriverJson = nlohmann::ordered_json;

// The longest that one call may take, with its waits for a rate limit.
constexpr Millis kDriverCallTimeout = 300s;
constexpr size_t kLongestDriverAnswer = size_t{1} << 20;

std::string DriverRequest(const DriverCell* cell, const DriverJson& fields = DriverJson::object()) {
  DriverJson request{{"protocol", kDriverProtocolVersion}};
  if (cell != nullptr) request["id"] = cell->id;
  if (cell != nullptr && !cell->handle.empty()) request["handle"] = cell->handle;
  request.update(fields);
  return request.dump(-1, ' ', false, DriverJson::error_handler_t::replace) + "\n";
}

Result<DriverJson> ContractForDriver(const std::string& file) {
  DriverJson contract = DriverJson::parse(TRY(ReadFile(file)), nullptr, false);
  if (contract.is_discarded()) return Fail(file + " is not JSON");
  return contract;
}

// Without one of a check's, the expiry only ends a cell that outlives this machine or its network.
int64_t ExpiryOf(const CellRequest& request) {
  constexpr int64_t kBesidesTheJob = 600;
  if (request.steps.expiry) return request.steps.expiry->count();
  return kBesidesTheJob + std::min<int64_t>(request.contract.resources.wall_time_seconds.value_or(600), 3000);
}

Result<std::string> CreateRequest(const DriverCell& cell, const CellRequest& request) {
  return DriverRequest(&cell, {{"contract", TRY(ContractForDriver(request.contract_file))},
                               {"workspace", cell.workspace},
                               {"kit", request.kit_in_cell},
                               {"expires_after_seconds", ExpiryOf(request)}});
}

Result<std::string> ExecRequest(const DriverCell& cell, const CellRequest& request) {
  return DriverRequest(&cell, {{"command", request.command},
                               {"cwd", cell.workspace},
                               {"result", request.result_file},
                               {"contract", TRY(ContractForDriver(request.contract_file))}});
}

// Reads the fields of an answer. No output is an answer without fields.
Status ReadAnswer(const std::string& verb, const std::string& text, const std::function<void(DriverJson&)>& read) {
  DriverJson answer = Trim(text).empty() ? DriverJson::object() : DriverJson::parse(text, nullptr, false);
  const std::string subject = fmt::format("the driver's answer to `{}`", verb);
  if (!answer.is_object()) return Fail(subject + " is not a JSON object: " + Printable(Trim(text.substr(0, 200))));
  for (auto field = answer.begin(); field != answer.end();) field = field->is_null() ? answer.erase(field) : ++field;
  try {
    read(answer);
    return {};
  } catch (const DriverJson::exception& error) {
    return Fail(subject + " has a field of the wrong type: " + Printable(error.what()));
  }
}

Status ReadNewCell(const std::string& verb, const std::string& answer, DriverCell& cell) {
  TRY(ReadAnswer(verb, answer, [&](DriverJson& fields) {
    cell.handle = fields.value("handle", "");
    cell.workspace = fields.value("workspace", cell.workspace);
  }));
  if (cell.workspace.starts_with('/')) return {};
  return Fail(fmt::format("the \"workspace\" in the answer to `{}` must be absolute", verb));
}

Failure CallFailed(const std::string& verb, const std::string& how, const Fd& complaints) {
  Tail said(1000);
  said.Add(ReadBack(complaints.Get(), kLongestDriverAnswer).value_or(""));
  return Fail(fmt::format("the driver's `{}` {}{}{}", verb, how, said.Text().empty() ? "" : ": ",
                          Printable(Trim(said.Text()))));
}

}  // namespace

std::optional<Millis> RetryAskedBy(const std::string& answer) {
  const DriverJson fields = DriverJson::parse(answer, nullptr, false);
  const auto seconds = fields.find("retry_after_seconds");
  if (seconds == fields.end() || !seconds->is_number()) return std::nullopt;
  return Millis(static_cast<int64_t>(1000 * std::clamp(seconds->get<double>(), 0.1, 3600.0)));
}

Driver Driver::CancelledBy(int cancel) const {
  Driver same = *this;
  same.cancel_ = cancel;
  return same;
}

Result<std::string> Driver::Call(const std::string& verb, const std::string& request,
                                 const CallOptions& options) const {
  const Deadline last_attempt = After(kDriverCallTimeout);
  while (true) {
    const Fd input = TRY(FileInMemory(request));
    const Fd output = TRY(FileInMemory());
    const Fd complaints = TRY(FileInMemory());
    Child process = TRY(Spawn({{program_, verb}, options.environment, folder_},
                              {.in = input.Get(), .out = output.Get(), .err = complaints.Get()}));
    const Deadline deadline = After(options.limit.value_or(kDriverCallTimeout));
    std::array<pollfd, 2> watched{{{process.ExitFd(), POLLIN, 0}, {cancel_, POLLIN, 0}}};
    TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), PollTimeout(deadline)));
    const std::optional<ExitStatus> status = process.Wait(After(options.grace));
    if (!status) return CallFailed(verb, "did not finish", complaints);
    std::string answer = TRY(ReadBack(output.Get(), kLongestDriverAnswer));
    if (status->Succeeded()) return answer;
    const std::optional<Millis> wait = RetryAskedBy(answer);
    if (!wait) return CallFailed(verb, "ended with " + status->Describe(), complaints);
    if (After(*wait) > last_attempt || WaitReadable(cancel_, After(*wait)))
      return CallFailed(verb, "kept meeting the service's rate limit", complaints);
  }
}

Result<DriverDescription> Driver::Describe() const {
  DriverDescription description;
  int protocol = 0;
  TRY(ReadAnswer("describe", TRY(Call("describe", DriverRequest(nullptr))), [&](DriverJson& answer) {
    const auto up_to = [&](const char* key, int64_t most) {
      const int64_t number = answer.value(key, int64_t{0});
      return number > 0 ? std::optional(std::min(number, most)) : std::nullopt;
    };
    protocol = answer.value("protocol", 0);
    description = {answer.value("name", ""),
                   answer.value("version", ""),
                   answer.value("features", Strings()),
                   answer.value("supplies", Strings()),
                   up_to("start_timeout_seconds", 3600),
                   up_to("shortest_expiry_seconds", 86400),
                   up_to("cells_at_once", 1000)};
  }));
  if (protocol != kDriverProtocolVersion) {
    return Fail(
        fmt::format("the driver's `describe` must answer with \"protocol\": {}, the version that this "
                    "cellcheck speaks{}",
                    kDriverProtocolVersion, protocol == 0 ? "" : fmt::format(", not {}", protocol)));
  }
  if (description.name.empty()) return Fail("the driver's `describe` gave no \"name\"");
  return description;
}

// A cancelled creation still gets a moment to finish, so that `destroy` does not overtake it.
Status Driver::Create(DriverCell& cell, const CellRequest& request, std::optional<Millis> limit) const {
  const std::string asked = TRY(CreateRequest(cell, request));
  return ReadNewCell("create", TRY(Call("create", asked, {request.environment, limit, 5s})), cell);
}

Status Driver::Fork(const DriverCell& cell, DriverCell& fork, const CellRequest& request) const {
  const std::string asked = DriverRequest(&cell, {{"fork_id", fork.id}, {"expires_after_seconds", ExpiryOf(request)}});
  fork.workspace = cell.workspace;
  return ReadNewCell("fork", TRY(Call("fork", asked, {.grace = 5s})), fork);
}

Status Driver::Upload(const DriverCell& cell, const std::vector<CellUpload>& uploads,
                      const DriverDescription& description) const {
  DriverJson all = DriverJson::array();
  for (const auto& [source, destination, writable] : uploads)
    all.push_back({{"source", source}, {"destination", destination}, {"writable", writable}});
  if (all.size() > 1 && description.Offers("upload_many")) {
    TRY(Call("upload_many", DriverRequest(&cell, {{"uploads", all}, {"workspace", cell.workspace}})));
    return {};
  }
  for (DriverJson& one : all) {
    one["workspace"] = cell.workspace;
    TRY(Call("upload", DriverRequest(&cell, one)));
  }
  return {};
}

Result<Child> Driver::Exec(const DriverCell& cell, const CellRequest& request) const {
  const Fd input = TRY(FileInMemory(TRY(ExecRequest(cell, request))));
  SpawnOptions options = request.spawn;
  options.in = input.Get();
  return Spawn({{program_, "exec"}, request.environment, folder_}, options);
}

Status Driver::Download(const DriverCell& cell, const std::string& source, const std::string& destination,
                        const std::string& contract_file) const {
  TRY(Call("download", DriverRequest(&cell, {{"source", source},
                                             {"destination", destination},
                                             {"workspace", cell.workspace},
                                             {"contract", TRY(ContractForDriver(contract_file))}})));
  return {};
}

Status Driver::Update(const DriverCell& cell, const std::string& contract_file) const {
  TRY(Call("update", DriverRequest(&cell, {{"contract", TRY(ContractForDriver(contract_file))}})));
  return {};
}

Result<std::string> Driver::InboundUrl(const DriverCell& cell, int port) const {
  const std::string said = TRY(Call("inbound_url", DriverRequest(&cell, {{"port", port}})));
  std::string url;
  TRY(ReadAnswer("inbound_url", said, [&](DriverJson& answer) { url = answer.value("url", ""); }));
  return url;
}

Status Driver::Pause(const DriverCell& cell) const {
  TRY(Call("pause", DriverRequest(&cell)));
  return {};
}

Status Driver::Resume(const DriverCell& cell) const {
  TRY(Call("resume", DriverRequest(&cell)));
  return {};
}

Status Driver::Destroy(const DriverCell& cell) const {
  TRY(CancelledBy(-1).Call("destroy", DriverRequest(&cell)));
  return {};
}

Result<std::string> Driver::Show(const CellRequest& request) const {
  const DriverCell cell{.id = request.run_id};
  const std::string create = TRY(CreateRequest(cell, request));
  return fmt::format(
      "{0} create <<'EOF'\n{1}EOF\n# upload: the kit, the inputs and the writable paths\n"
      "{0} exec <<'EOF'\n{2}EOF\n# download: the writable paths; then destroy\n",
      ShellQuote(program_), create, TRY(ExecRequest(cell, request)));
}

}  // namespace cellcheck
