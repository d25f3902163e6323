#include "adapters/driver/examination.h"

#include <fmt/core.h>
#include <unistd.h>

#include "adapters/api/api_cell.h"
#include "core/model/launch_record.h"
#include "core/net/address.h"
#include "core/os/files.h"
#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/protocol.h"
#include "core/wire/wire.h"

namespace cellcheck {
namespace {

// Neither 0 nor a status that a shell or a driver gives by itself.
constexpr int kExaminedStatus = 7;

class Examination {
 public:
  Examination(const DriverService& service, const CellRequest& request, int cancel)
      : service_(service), request_(request), cancel_(cancel) {}

  void Run(const TellStep& tell) {
    struct Verb {
      const char* name;
      Status (Examination::*examine)();
      const char* works;
      bool optional = false;
    };
    const DriverDescription& description = service_.description;
    tell({true, "describe",
          fmt::format("{}, with {}", Trim(description.name + " " + description.version),
                      description.features.empty() ? "no features" : Join(description.features, ", "))});
    for (const Verb& verb : std::vector<Verb>{
             {"create", &Examination::Create, "it made a cell"},
             {"upload", &Examination::Upload, "it took the kit, and a folder with every byte in a file"},
             {"exec", &Examination::Exec, "the probe's output, exit status and result record came back"},
             {"download", &Examination::Download, "the file came back unchanged"},
             {"update", &Examination::Update, "it took the cell's own rules again", true},
             {"inbound_url", &Examination::InboundUrl, "it gave a URL, or none", true},
             {"pause", &Examination::Pause, "the cell ran the probe after `pause` and `resume`", true},
             {"fork", &Examination::Fork, "the fork ran the probe, and the cell outlived it", true},
             {"destroy", &Examination::Destroy, "it ended the cell by its id alone, and a second call was no error"}}) {
      if (verb.optional && !description.Offers(verb.name)) continue;
      const Status outcome = (this->*verb.examine)();
      tell({outcome.has_value(), verb.name, outcome ? verb.works : outcome.error().message});
      if (!outcome && !verb.optional) return;
    }
  }

 private:
  Status Create() { return cell_.Create(request_, cancel_); }

  Status Upload() {
    Record plan("plan");
    plan.Add("version", kWireVersion).Add("session", session_).Add("exit", kExaminedStatus).Add("remote", 1);
    TRY(CreateFile(JoinPath(request_.kit, kKitPlan), EncodeRecord(plan) + "\n"));
    for (int byte = 0; byte < 256; ++byte) bytes_.push_back(static_cast<char>(byte));
    const std::string sent = JoinPath(request_.scratch, "sent");
    TRY(MakeFolders(ParentOf(JoinPath(sent, kFile))));
    TRY(CreateFile(JoinPath(sent, kFile), bytes_));
    const CellUpload folder{sent, FolderInCell(), true};
    TRY(cell_.Upload({{request_.kit, request_.kit_in_cell}, folder}, cancel_));
    // By itself too, since that may be another verb.
    return cell_.Upload({folder}, cancel_);
  }

  Status RunProbe(ServiceCell& cell) const {
    unlink(request_.result_file.c_str());
    const QuietCommand ran = TRY(ExecQuietly(cell, request_, cancel_));
    if (FrameReader(session_).Feed(ran.out).empty()) {
      return Fail(fmt::format("the probe's output did not arrive on stdout. `exec` ended with {}: {}",
                              ran.status.Describe(), Printable(Trim(ran.err + ran.out).substr(0, 400))));
    }
    if (ran.status.ShellCode() == kExaminedStatus) return {};
    return Fail(
        fmt::format("the probe exited with {}, and `exec` ended with {}", kExaminedStatus, ran.status.Describe()));
  }

  Status Exec() {
    TRY(RunProbe(cell_));
    if (!Exists(request_.result_file)) return Fail("`exec` wrote no result record, so a deadline would go unreported");
    const LaunchRecord record = TRY(ParseLaunchRecord(TRY(ReadFile(request_.result_file))));
    if (record.exit_code.value_or(kExaminedStatus) == kExaminedStatus && record.timed_out != true) return {};
    return Fail(fmt::format("the probe exited at once with {}, and the result record says otherwise", kExaminedStatus));
  }

  Status Download() {
    const std::string received = JoinPath(request_.scratch, "received");
    TRY(MakeFolders(received));
    TRY(service_.driver.CancelledBy(cancel_).Download(cell_.Identity(), FolderInCell(), received,
                                                      request_.contract_file));
    if (TRY(While("looking for the uploaded file", ReadFile(JoinPath(received, kFile)))) == bytes_) return {};
    return Fail("the uploaded file came back with other bytes");
  }

  Status Update() { return cell_.Update(request_.contract_file); }

  Status InboundUrl() {
    const std::string url = TRY(cell_.InboundUrl(8080));
    if (url.empty() || (url.starts_with("http") && Url::Parse(url))) return {};
    return Fail("its \"url\" is no http or https URL");
  }

  Status Pause() {
    TRY(cell_.PauseAndResume(cancel_));
    return While("after `resume`", RunProbe(cell_));
  }

  Status Fork() {
    const std::shared_ptr<ServiceCell> fork = TRY(cell_.Fork(request_, cancel_));
    TRY(While("in the fork", RunProbe(*fork)));
    TRY(fork->Destroy());
    return While("after its fork was destroyed", RunProbe(cell_));
  }

  // As after a `create` that never answered.
  Status Destroy() {
    TRY(While("with no handle", service_.driver.Destroy({.id = request_.run_id})));
    if (TRY(While("for a cell that is gone", RunsWhenDestroyed(cell_, request_, cancel_))))
      return Fail("after a `destroy` with an id and no handle, the cell still ran the probe");
    return cell_.Destroy();
  }

  std::string FolderInCell() const {
    for (const ContractPath& path : request_.contract.filesystem.writable_paths) {
      if (path.InWorkspace() && IsFolder(JoinPath(request_.workspace, path.path)))
        return NormalizePath(JoinPath(cell_.Workspace(), path.path));
    }
    return JoinPath(cell_.Workspace(), "output");
  }

  static constexpr const char* kFile = "a folder/it's $HOME.bin";

  const DriverService& service_;
  const CellRequest& request_;
  const int cancel_;
  const std::string session_ = RandomHex(kSessionDigits);
  DrivenCell cell_{service_, request_.run_id};
  std::string bytes_;
};

}  // namespace

void ExamineDriver(const DriverService& service, const CellRequest& request, int cancel, const TellStep& tell) {
  Examination(service, request, cancel).Run(tell);
}

}  // namespace cellcheck
