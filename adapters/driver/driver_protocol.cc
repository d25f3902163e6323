#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "adapters/driver/driver.h"
#include "core/os/files.h"
#include "core/os/path.h"

namespace cellcheck {
namespace {

using DriverJson = nlohmann::ordered_json;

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

Result<std::string> CreateRequest(const CellRequest& request) {
  const DriverCell cell{.id = request.run_id};
  return DriverRequest(&cell, {{"contract", TRY(ContractForDriver(request.contract_file))},
                               {"workspace", cell.workspace},
                               {"kit", request.kit_in_cell}});
}

std::string ExecRequest(const DriverCell& cell, const CellRequest& request) {
  return DriverRequest(&cell, {{"command", request.command}, {"cwd", cell.workspace}, {"result", request.result_file}});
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

}  // namespace

Result<std::string> DriverCall::Await(int cancel) {
  const Deadline deadline = After(kDriverCallTimeout);
  std::array<pollfd, 2> watched{{{process.ExitFd(), POLLIN, 0}, {cancel, POLLIN, 0}}};
  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), PollTimeout(deadline)));
  const std::optional<ExitStatus> status = process.Wait(Clock::now());
  if (status && status->Succeeded()) return ReadBack(answer.Get(), kLongestDriverAnswer);
  Tail said(1000);
  said.Add(ReadBack(complaints.Get(), kLongestDriverAnswer).value_or(""));
  return Fail(fmt::format("the driver's `{}` {}{}{}", verb,
                          status ? "ended with " + status->Describe() : std::string("did not finish"),
                          said.Text().empty() ? "" : ": ", Printable(Trim(said.Text()))));
}

Result<DriverCall> Driver::Call(const std::string& verb, const std::string& request,
                                const std::optional<Strings>& environment) const {
  const Fd input = TRY(FileInMemory(request));
  DriverCall call{.verb = verb, .answer = TRY(FileInMemory()), .complaints = TRY(FileInMemory())};
  call.process = TRY(Spawn({{program_, verb}, environment, folder_},
                           {.in = input.Get(), .out = call.answer.Get(), .err = call.complaints.Get()}));
  return call;
}

Result<DriverDescription> Driver::Describe() const {
  DriverDescription description;
  int protocol = 0;
  TRY(ReadAnswer("describe", TRY(TRY(Call("describe", DriverRequest(nullptr))).Await()), [&](DriverJson& answer) {
    protocol = answer.value("protocol", 0);
    const Strings features = answer.value("features", Strings());
    description = {answer.value("name", ""), answer.value("version", ""),  Has(features, "image"),
                   Has(features, "update"),  Has(features, "inbound_url"), std::nullopt};
    description.raw_streams = Has(features, "raw_streams");
    const int64_t timeout = answer.value("start_timeout_seconds", int64_t{0});
    if (timeout > 0) description.start_timeout_seconds = std::min<int64_t>(timeout, 3600);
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

Result<DriverCall> Driver::Create(const CellRequest& request) const {
  return Call("create", TRY(CreateRequest(request)), request.environment);
}

Status ReadCreated(const std::string& answer, DriverCell& cell) {
  TRY(ReadAnswer("create", answer, [&](DriverJson& fields) {
    cell.handle = fields.value("handle", "");
    cell.workspace = fields.value("workspace", cell.workspace);
  }));
  if (!cell.workspace.starts_with('/')) return Fail("the \"workspace\" in the answer to `create` must be absolute");
  return {};
}

Result<DriverCall> Driver::Upload(const DriverCell& cell, const std::string& source, const std::string& destination,
                                  bool writable) const {
  return Call("upload",
              DriverRequest(&cell, {{"source", source}, {"destination", destination}, {"writable", writable}}));
}

Result<Child> Driver::Exec(const DriverCell& cell, const CellRequest& request) const {
  const Fd input = TRY(FileInMemory(ExecRequest(cell, request)));
  SpawnOptions options = request.spawn;
  options.in = input.Get();
  return Spawn({{program_, "exec"}, request.environment, folder_}, options);
}

Result<DriverCall> Driver::Download(const DriverCell& cell, const std::string& source,
                                    const std::string& destination) const {
  return Call("download", DriverRequest(&cell, {{"source", source}, {"destination", destination}}));
}

Status Driver::Update(const DriverCell& cell, const std::string& contract_file) const {
  TRY(TRY(Call("update", DriverRequest(&cell, {{"contract", TRY(ContractForDriver(contract_file))}}))).Await());
  return {};
}

Result<std::string> Driver::InboundUrl(const DriverCell& cell, int port) const {
  const std::string said = TRY(TRY(Call("inbound_url", DriverRequest(&cell, {{"port", port}}))).Await());
  std::string url;
  TRY(ReadAnswer("inbound_url", said, [&](DriverJson& answer) { url = answer.value("url", ""); }));
  return url;
}

Status Driver::Destroy(const DriverCell& cell) const {
  TRY(TRY(Call("destroy", DriverRequest(&cell))).Await());
  return {};
}

Result<std::string> Driver::Show(const CellRequest& request) const {
  const std::string program = ShellQuote(program_);
  return fmt::format(
      "{0} create <<'EOF'\n{1}EOF\n# upload: the kit, the inputs and the writable paths\n"
      "{0} exec <<'EOF'\n{2}EOF\n# download: the writable paths; then destroy\n",
      program, TRY(CreateRequest(request)), ExecRequest({.id = request.run_id}, request));
}

Status OpenCells::Enter(const DriverCell& cell) const {
  TRY(MakeFolders(folder_, 0700));
  return WriteFileAtomically(JoinPath(folder_, cell.id + ".cell"), cell.handle, 0600);
}

Status OpenCells::Destroy(const DriverCell& cell) const {
  TRY(driver_.Destroy(cell));
  unlink(JoinPath(folder_, cell.id + ".cell").c_str());
  return {};
}

Strings OpenCells::DestroyAll() const {
  Strings remarks;
  for (const std::string& name : ListFolder(folder_).value_or(Strings())) {
    if (!name.ends_with(".cell")) continue;
    const std::string id = name.substr(0, name.rfind('.'));
    const Status destroyed = Destroy({.id = id, .handle = ReadFile(JoinPath(folder_, name)).value_or("")});
    if (!destroyed) remarks.push_back("the cell " + id + " may remain: " + destroyed.error().message);
  }
  return remarks;
}

Result<int> RunDriverCleanupHelper(const Strings& arguments) {
  if (arguments.size() != 3) return Fail("usage: clean-driver DRIVER FOLDER OPEN_CELLS");
  const Strings remarks = OpenCells(Driver(arguments[0], arguments[1]), arguments[2]).DestroyAll();
  return remarks.empty() ? Result<int>(0) : Fail(Join(remarks, "\n"));
}

}  // namespace cellcheck
