// Waiting for the services beside the job. A proxy that is not up yet refuses every request, which looks like a denial.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "adapters/compose/project_engine.h"

namespace cellcheck {

struct Sidecar {
  std::string name;
  // The job cannot be tested without it.
  bool needed = false;
  // As in `depends_on`.
  std::string condition;
  // Where the job's variables say that it is a proxy.
  std::vector<int> proxy_ports;
  // Once it runs.
  pid_t pid = 0;
};

// The ports at which `variables` (NAME=value) name a service of the model as the proxy of the service `job`.
std::vector<int> ProxyPortsOf(const Json& model, const std::string& service, const std::string& job,
                              const Strings& variables);

// Returns why each one that did not come up did not. With `sees_processes`, a proxy must also listen.
Result<std::map<std::string, std::string>> AwaitSidecars(const ProjectEngine& engine, std::vector<Sidecar>& sidecars,
                                                         bool sees_processes);

// Whether it listens on each of its proxy ports.
bool ListensAsProxy(const Sidecar& sidecar);

}  // namespace cellcheck
