#include "adapters/compose/sidecars.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/net/address.h"
#include "core/os/environment.h"
#include "core/os/files.h"
#include "core/os/process_table.h"

namespace cellcheck {
namespace {

constexpr Millis kSidecarPatience = 120s;

// The names and addresses by which the job can reach a service.
Strings HostNamesOfService(const Json& model, const std::string& name, const std::string& job) {
  const Json& service = Member(model, "services", name);
  Strings hosts{name, TextOf(Member(service, "container_name")), TextOf(Member(service, "hostname"))};
  for (const Json& network : Member(service, "networks")) {
    for (const char* key : {"aliases", "ipv4_address", "ipv6_address"}) Append(hosts, TextsOf(Member(network, key)));
  }
  for (const std::string& link : TextsOf(Member(model, "services", job, "links"))) {
    if (link.starts_with(name + ":")) hosts.push_back(link.substr(name.size() + 1));
  }
  if (Member(model, "services", job, "network_mode") == "service:" + name) Append(hosts, {"localhost", "127.0.0.1"});
  return MapEach(hosts, Lower);
}

struct SidecarState {
  bool ready = false;
  // It will not become ready.
  bool failed = false;
  std::string text;
};

SidecarState StateOfSidecar(const Sidecar& sidecar, const Json& state, bool sees_processes) {
  const std::string status = TextOf(Member(state, "Status"));
  const std::string health = TextOf(Member(state, "Health", "Status"));
  if (status == "exited") {
    const bool done = Member(state, "ExitCode") == 0 && sidecar.proxy_ports.empty();
    return {done, !done, "it ended with status " + TextOf(Member(state, "ExitCode"))};
  }
  if (status == "restarting") return {false, !sidecar.needed, "it keeps restarting"};
  if (status != "running") return {false, true, "it did not start"};
  if (sidecar.condition == "service_completed_successfully") return {false, false, "it did not end"};
  if (sidecar.condition == "service_healthy" && health != "healthy")
    return {false, health != "starting", "it is not healthy"};
  return {!sees_processes || ListensAsProxy(sidecar), false, "it does not listen on the port that the job's proxy has"};
}

}  // namespace

std::vector<int> ProxyPortsOf(const Json& model, const std::string& service, const std::string& job,
                              const Strings& variables) {
  const Strings hosts = HostNamesOfService(model, service, job);
  std::vector<int> ports;
  for (const std::string& entry : variables) {
    if (!Has({"http_proxy", "https_proxy", "all_proxy"}, Lower(VariableName(entry)))) continue;
    const std::optional<Url> url = Url::Parse(entry.substr(entry.find('=') + 1));
    if (url && Has(hosts, Lower(url->host))) ports.push_back(url->PortOr(url->scheme.starts_with("socks") ? 1080 : 80));
  }
  return ports;
}

bool ListensAsProxy(const Sidecar& sidecar) {
  std::vector<int> silent = sidecar.proxy_ports;
  for (const char* table : {"net/tcp", "net/tcp6"}) {
    if (silent.empty()) break;
    for (const std::string& row : Split(ReadFile(ProcessFile(sidecar.pid, table)).value_or(""), '\n')) {
      const Strings fields = Split(row, ' ');
      constexpr const char* kListening = "0A";
      if (fields.size() < 4 || fields[3] != kListening) continue;
      std::erase_if(silent, [&](int port) { return fields[1].ends_with(fmt::format(":{:04X}", port)); });
    }
  }
  return silent.empty();
}

Result<std::map<std::string, std::string>> AwaitSidecars(const ProjectEngine& engine, std::vector<Sidecar>& sidecars,
                                                         bool sees_processes) {
  const Strings ids = Split(TRY(AskEngine(engine.Engine().Client(),
                                          {"ps", "--all", "--quiet", "--filter=label=" + engine.SharedLabel()}, 20s)),
                            '\n');
  for (const Deadline deadline = After(kSidecarPatience);; std::this_thread::sleep_for(100ms)) {
    std::vector<Json> containers;
    containers.reserve(ids.size());
    for (const std::string& id : ids) containers.push_back(TRY(engine.Inspect("container", id)));
    std::map<std::string, std::string> failures;
    bool waiting = false;
    for (Sidecar& sidecar : sidecars) {
      const auto container = std::find_if(containers.begin(), containers.end(), [&](const Json& each) {
        return Member(each, "Config", "Labels", "com.docker.compose.service") == sidecar.name;
      });
      if (container == containers.end()) {
        failures[sidecar.name] = "it did not start";
        continue;
      }
      sidecar.pid = static_cast<pid_t>(ParseInteger(TextOf(Member(*container, "State", "Pid"))).value_or(0));
      const SidecarState state = StateOfSidecar(sidecar, Member(*container, "State"), sees_processes);
      if (state.ready) continue;
      if (!state.failed && !Passed(deadline)) {
        waiting = true;
        continue;
      }
      failures[sidecar.name] = state.text;
      if (sidecar.needed) return failures;
    }
    if (!waiting) return failures;
  }
}

}  // namespace cellcheck
