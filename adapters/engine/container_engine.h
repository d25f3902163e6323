// Docker or Podman for the length of one run, and the removal of all that the run made in it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/model/backend.h"
#include "core/os/process.h"
#include "core/os/result.h"
#include "core/os/tree.h"

namespace cellcheck {

// How a private engine differs from one with its defaults.
struct EngineSettings {
  // The client's program, such as "docker" or "/opt/bin/podman".
  std::string program;
  // In front of the client, as in {"env", "A=1"}, and its global options.
  Strings prefix;
  Strings options;
  // Docker's daemon.json.
  std::string daemon_json = "{}";
};

// A Docker daemon of our own, for a sealed stage. It shares no state, socket or setting with the machine's.
class PrivateDockerd {
 public:
  // Returns once it answers. Its images go below `folder`, and its sockets below `run_folder`, a short path.
  static Result<PrivateDockerd> Start(const EngineSettings& settings, const std::string& folder,
                                      const std::string& run_folder, Millis patience);

  // For `docker --host`.
  const std::string& Address() const { return address_; }
  void Stop();

 private:
  Child containerd_;
  Child dockerd_;
  std::string address_;
};

// What one run may leave in an engine.
struct EngineLeftovers {
  // The client with its global options.
  Strings client;
  // The label on the run's containers, networks, volumes and images, and the name of the image that it imported.
  std::string name;
  Strings volumes;
};

class ContainerEngine {
 public:
  // The engine that `client` reaches. Those of `volumes` that it does not have yet are removed at the end.
  static Result<ContainerEngine> Attach(const Strings& client, const BackendContext& context,
                                        const Strings& volumes = {});
  // An empty engine of our own, in a sealed stage.
  static Result<ContainerEngine> StartPrivate(const EngineSettings& settings, const BackendContext& context);

  const Strings& Client() const { return leftovers_.client; }
  const std::string& Version() const { return version_; }
  // The value for `--label` that marks a container as this cell's.
  std::string LabelFor(const std::string& run_id) const { return leftovers_.name + "=" + run_id; }
  Strings RemoveCommand(const std::string& container) const;
  // True once none with LabelFor(run_id) is left.
  bool RemoveContainersOf(const std::string& run_id) const;
  // Makes an image of a root folder, with an image's configuration (JSON) if given, and returns its name.
  Result<std::string> Import(const std::string& root, const std::string& config = "") const;
  // The cell of a started client. Its container is not the client's child, so killing it removes that too.
  std::unique_ptr<Cell> Own(std::unique_ptr<Cell> client, const std::string& run_id) const;
  void Finish();

 private:
  Status Greet(const BackendContext& context);

  EngineLeftovers leftovers_;
  std::string version_;
  std::string scratch_;
  TempTree run_folder_;
  std::optional<PrivateDockerd> dockerd_;
};

// The field of `--mount` that leaves out the mounts below a source, as this machine's client spells it.
std::string NonRecursiveField(const std::string& product);

// The janitor's helper, for a run that was killed.
Result<int> RunEngineCleanupHelper(const Strings& arguments);

}  // namespace cellcheck
