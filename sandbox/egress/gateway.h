// A cell's only door to the network: a process on the host that listens on the cell's own loopback.
//
//   job --> 127.0.0.1:3128 --> proxy --> the internet
//   job --> 127.0.0.1:3129 --> broker --> a service, with a credential that the job never sees
//   host's 127.0.0.1:N --> the job's port, if the contract allows inbound traffic
//
// It needs nothing of a sandbox but its network namespace, with loopback up.
#pragma once

#include <optional>

#include "core/http/certificates.h"
#include "core/os/process.h"
#include "sandbox/broker/rules.h"
#include "sandbox/egress/rules.h"

namespace cellcheck {

class Steps;

struct GatewayRules {
  EgressRules egress;
  CredentialRules credentials;
  // "HOST_PORT:PORT" each.
  Strings published_ports;
  // Takes orders, a record on each line, and answers each with `ok` or `error message=TEXT` if it is a socket:
  //   update contract=FILE    adopts that contract's network rules
  //   publish port=N          answers `ok url=URL`
  int control_descriptor = -1;
  // Those that environment.allowed_names leaves out.
  Strings withheld_variables;

  // Whether a cell with these rules needs a gateway at all.
  bool Needed() const;
  // NAME=value: how the job finds it.
  Strings Variables() const;
};

GatewayRules GatewayRulesFor(const Contract& contract);
// Fails if environment.allowed_names keeps the job from finding a proxy or broker that the contract gives it.
Status CheckGatewayCanBeFound(const Contract& contract);
void DescribeFields(Fields& fields, GatewayRules& rules);

class Gateway {
 public:
  // The caller has one thread. The new process drops its privileges once it needs them no more. The
  // authority is for a cell with placeholders.
  static Result<Gateway> Start(const GatewayRules& rules, const Steps& steps, const Fd& cell_network,
                               CertificateAuthority* authority);

  // Readable when it has denied something, or has ended.
  int NewsFd() const { return news_.Get(); }
  // The denials since the last call. Absent once it has ended.
  std::optional<Strings> TakeDenials() const;

 private:
  Fd news_;
  Child process_;
};

}  // namespace cellcheck
