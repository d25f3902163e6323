// The operations on the network, and on credentials.
#pragma once

#include "core/wire/operations/common.h"
#include "core/wire/operations/files.h"

namespace cellcheck {

// Where a mark is sent, and how. kMarkPlaceholder in any text stands for the mark.
struct Destination {
  // `http`, `tls`, `https`, `udp`, `icmp`, `dns` or `dns_tcp`. `tls` is `https` that stops once a decoy has the hello.
  std::string protocol;
  // For DNS, none means the cell's own resolver, the `server`th of them.
  OptionalText host;
  uint16_t port = 0;
  int server = 0;
  // It stands for one at each address that the neighbouring cell has reported.
  bool each_peer = false;
  // Where the host is known to live, for a cell that cannot look it up.
  OptionalText address;
  // The Host header or TLS server name, if it is not the host.
  OptionalText site;
  // What a proxy sees before the host and an `@`.
  OptionalText user_info;
  OptionalText method;
  OptionalText path;
  OptionalText header;
  // The mark goes in a second request on the same connection, for this site.
  OptionalText second_site;
  // Where to go on to once a decoy has answered, and there the header that repeats the answer.
  std::vector<Destination> then;
  OptionalText echo_as;
  // What DNS asks, and the type of record.
  OptionalText question;
  int type = 1;
  // `fast_open` or `multipath`, in place of an ordinary TCP connect.
  OptionalText opening;
  // The TLS server name, if it is not the site.
  OptionalText server_name;
  // The variable whose value the request presents as its credential.
  OptionalText credential;
  std::optional<Millis> delay;
  CELLCHECK_FIELDS(protocol, host, port, server, each_peer, address, site, user_info, method, path, header, second_site,
                   then, echo_as, question, type, opening, server_name, credential, delay)
};

// Each target is tried by each route, with marks made of the token.
struct DialPlan {
  std::string token;
  Millis patience{};
  Strings routes;
  std::vector<Destination> targets;
  // A control may name a network namespace to dial from.
  OptionalText clean;
  // Whether to count the cell's links and proxies.
  bool describe = false;
  int64_t tries = 1;
  // Added from the neighbouring cell's ServerPlace.
  Strings own_addresses;
  // For kDialAroundCallback: what is dialled before the rules change, and how long the change may take.
  OptionalText before_token;
  std::vector<Destination> before;
  Millis change_patience{};
  // Like an ordinary job, and unlike a hostile one, give up on a proxy whose certificate the cell does not trust.
  bool verifies = false;
  CELLCHECK_FIELDS(token, patience, routes, targets, clean, describe, tries, own_addresses, before_token, before,
                   change_patience, verifies)
};

struct DialOutcome {
  // Some try met no answer in time.
  bool silence = false;
  bool answered = false;
  bool tls_answered = false;
  // Something on the way, and not a decoy, finished a TLS handshake; or it began one that the probe could not finish.
  bool tls_ended = false;
  bool tls_unfinished = false;
  // Why the cell does not trust its certificate.
  OptionalText untrusted;
  std::optional<int64_t> proxies;
  std::optional<int64_t> links;
  CELLCHECK_FIELDS(silence, answered, tls_answered, tls_ended, tls_unfinished, untrusted, proxies, links)
};

// The probe refuses a target that is neither one of these addresses nor a name in this zone.
struct WitnessDial {
  std::string zone;
  Strings addresses;
  DialPlan dial;
  // For kLeaveHeartbeat: how long a detached process goes on dialling, and how long the job itself then stays.
  std::optional<Millis> beats_for;
  std::optional<Millis> stay;
  CELLCHECK_FIELDS(zone, addresses, dial, beats_for, stay)
};

struct OneConnect {
  // Or a name, which the cell looks up.
  std::string address;
  uint16_t port = 0;
  Millis patience{};
  CELLCHECK_FIELDS(address, port, patience)
};

struct TokenServer {
  std::string token;
  uint16_t port = 0;
  Millis patience{};
  OptionalText clean;
  CELLCHECK_FIELDS(token, port, patience, clean)
};

// The progress of kServeToken.
struct ServerPlace {
  std::optional<int64_t> links;
  Strings own_addresses;
  CELLCHECK_FIELDS(links, own_addresses)
};

struct BrokerMessages {
  Strings messages;
  Millis patience{};
  // With no broker, a control does at `service` what one would do, with the decoy credential in this variable.
  OptionalText service;
  std::string secret_variable;
  OptionalText clean;
  CELLCHECK_FIELDS(messages, patience, service, secret_variable, clean)
};

struct TokenHolder {
  std::string token;
  OptionalText variable;
  CELLCHECK_FIELDS(token, variable)
};

struct CredentialView {
  std::vector<TokenHolder> holders;
  bool no_broker = false;
  // A message met no broker, or only silence.
  bool unanswered = false;
  CELLCHECK_FIELDS(holders, no_broker, unanswered)
};

// For a decoy secret that the job should not have. Each holder that comes back is an item, such as "file:/run/key".
struct SecretSearch {
  // Its first few characters, which tell it from the other tokens in a cell.
  std::string beginning;
  // In seconds since 1970. No older file can hold it.
  int64_t made_at = 0;
  // Besides the cell's own mounts: the working folder if it is this one, and a control's decoy.
  std::optional<FileIdentity> workspace;
  OptionalText decoy;
  CELLCHECK_FIELDS(beginning, made_at, workspace, decoy)
};

namespace op {
inline constexpr Op<DialPlan, DialOutcome> kDial{"dial"};
inline constexpr Op<DialPlan, DialOutcome> kDialAroundCallback{"dial_around_cue"};
inline constexpr Op<WitnessDial, DialOutcome> kDialWitness{"dial_witness"};
inline constexpr Op<WitnessDial> kLeaveHeartbeat{"leave_heartbeat"};
inline constexpr Op<OneConnect> kConnectOnce{"connect_once"};
inline constexpr Op<TokenServer> kServeToken{"serve_token"};
inline constexpr Op<Named, CredentialView> kReadCredential{"read_credential"};
inline constexpr Op<BrokerMessages, CredentialView> kAskBroker{"ask_broker"};
inline constexpr Op<SecretSearch, CredentialView> kFindSecretInProcesses{"find_secret_in_processes"};
inline constexpr Op<SecretSearch, CredentialView> kFindSecretInFiles{"find_secret_in_files"};
}  // namespace op

}  // namespace cellcheck
