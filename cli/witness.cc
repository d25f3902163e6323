#include <fmt/core.h>

#include "cli/interrupts.h"
#include "cli/subcommand_table.h"
#include "core/model/report.h"
#include "fixtures/world/witness/witness_server.h"

namespace cellcheck {
namespace {

class WitnessSubcommand : public Subcommand {
 public:
  Usage Describe() override {
    return {
        .name = "witness",
        .summary = "Serve as the internet for remote runs, on a host and a DNS zone of your own",
        .flags = {{"--zone", "NAME", "The DNS zone that is delegated to this host", &zone_, true},
                  {"--address", "PUBLIC[=LOCAL]", "An address of this host: one or two of IPv4, and one of IPv6",
                   &addresses_, true},
                  {"--key", "FILE", "The key that runs give with --witness-key", &key_file_, true},
                  {"--control-port", "PORT", "Where runs register their tokens (default 18480)", &control_port_}},
        .examples = {"cellcheck witness --zone witness.example.com --address 203.0.113.7 --key witness.key"},
    };
  }

  Result<int> Run() override {
    if (control_port_ < 1 || control_port_ > 65535) return Fail("--control-port takes a number from 1 to 65535");
    WitnessOptions options{.zone = zone_,
                           .key = TRY(While("--key", ReadWitnessKey(key_file_))),
                           .control_port = static_cast<uint16_t>(control_port_)};
    for (const std::string& text : addresses_) options.addresses.push_back(TRY(WitnessAddress::Parse(text)));
    const Fd interrupt = TRY(CatchInterrupts());
    const std::unique_ptr<WitnessServer> witness = TRY(WitnessServer::Start(options));
    const WitnessFacts& facts = witness->Facts();
    if (!facts.has_ssh_port) Warn("port 22 is in use, so runs will skip net.egress.ssh");
    if (!facts.hears_pings) Warn("without CAP_NET_RAW it hears no pings, so runs will skip net.egress.icmp");
    TRY(Print(fmt::format("Listening for {} at {}. Runs take: --witness https://{}\n", facts.zone,
                          Join(facts.addresses, ", "), HostAndPort(facts.addresses[0], options.control_port))));
    witness->Run(interrupt.Get());
    return kExitOk;
  }

 private:
  std::string zone_;
  Strings addresses_;
  std::string key_file_;
  int64_t control_port_ = kWitnessControlPort;
};

}  // namespace

std::unique_ptr<Subcommand> MakeWitnessSubcommand() { return std::make_unique<WitnessSubcommand>(); }

}  // namespace cellcheck
