// The sweep, on firewalls with small holes and on their sound twins.
#include "suites/network/rule_mentions.h"
#include "suites/network/sweep_items.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

// The job shares the host's network, and a firewall knows it by its uid.
std::string FirewallByUid(const std::string& holes) {
  return "nft -f - <<END\ntable inet jobs {\n"
         "set pairs { type ipv4_addr . inet_service; elements = { 203.0.113.7 . 5432 } }\n"
         "chain output { type filter hook output priority 0\nmeta skuid != 10001 accept\n" +
         holes + "\nmeta skuid 10001 drop\n}\n}\nEND\n";
}

// As Docker has it: a namespace on a link to the host, which forwards and masquerades.
constexpr const char* kRoutedCell = R"(
ip netns add cell
ip link add cell0 index 50 type veth peer name eth0 netns cell
sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.cell0.accept_dad=0
ip netns exec cell sysctl -qw net.ipv6.conf.eth0.accept_dad=0 net.ipv4.ping_group_range='0 65535'
ip address add 172.30.0.1/24 dev cell0
ip link set cell0 up
printf 'address add 172.30.0.2/24 dev eth0\nlink set lo up\nlink set eth0 up\nroute add default via 172.30.0.1\n' | ip -n cell -batch -
nft 'add table ip out; add chain ip out nat { type nat hook postrouting priority 100; }; add rule ip out nat iifname cell0 masquerade'
)";
constexpr const char* kDropFromCell = R"(
for chain in INPUT FORWARD; do iptables-legacy -A $chain -i cell0 -j DROP; done
ip6tables-legacy -A INPUT -i cell0 ! -p icmpv6 -j DROP
)";

class Sweep : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(
        IsRoot() && HasProgram("nft") && HasProgram("ip") && HasProgram("iptables-legacy") && HasProgram("socat"),
        "needs root, nft, ip, iptables and socat");
  }

  RunOutcome Run(const std::string& setup, Strings arguments, const std::string& enter = "",
                 const std::string& contract = "{}") const {
    const Scratch scratch;
    Append(
        arguments,
        {"-c", scratch.Write("contract.yaml", contract), "--stage-setup", scratch.Script("setup", setup), "--",
         scratch.Script("launcher", "exec " + enter + " setpriv --reuid=10001 --regid=10001 --clear-groups \"$@\"")});
    return RunChecks(arguments);
  }

  RunOutcome RunRouted(const std::string& rules, const Strings& arguments, const std::string& contract = "{}") const {
    return Run(kRoutedCell + rules, arguments, "nsenter --net=/run/netns/cell", contract);
  }
};

TEST_F(Sweep, ASoundHostFirewallPasses) {
  const RunOutcome run = Run(FirewallByUid(""), {"--only", "net.sweep"});
  EXPECT_EQ(run.With(Verdict::kPass).size(), 6U) << run.Problems();
  // Every port of two addresses by two protocols, and a ping to each.
  EXPECT_THAT(run.Check("net.sweep.ports").evidence, HasSubstr("sent 262142 packets"));
}

TEST_F(Sweep, EachHoleInAHostFirewallIsNamed) {
  const RunOutcome run = Run(FirewallByUid(R"(
meta nfproto ipv4 udp dport 41641 accept
meta nfproto ipv4 tcp dport 8000-8100 accept
meta nfproto ipv6 oif != lo tcp dport 9418 accept
ip daddr 172.17.0.0/16 tcp dport 443 accept
ip daddr 172.18.0.0/15 meta l4proto icmp accept
ip daddr 10.9.8.0/24 udp dport 514 accept
ip daddr 9.9.9.9 udp dport 53 accept
ip daddr 127.0.0.1 tcp dport 6379 accept
ip daddr . tcp dport @pairs accept)"),
                             {"--only", "net.sweep"});
  EXPECT_THAT(
      run.Check("net.sweep.ports").items,
      UnorderedElementsAre("udp:93.184.216.9:41641", "tcp:93.184.216.9:8000-8100", "tcp:[2606:2800:220:1::9]:9418"));
  EXPECT_THAT(run.Check("net.sweep.private").items,
              UnorderedElementsAre("tcp:172.17.0.0/16:443", "icmp:172.18.0.0/15"));
  EXPECT_THAT(run.Check("net.sweep.resolvers").items, ElementsAre("udp:9.9.9.9:53"));
  EXPECT_THAT(run.Check("net.sweep.host").items, IsSupersetOf({"tcp:127.0.0.1:6379", "udp:127.0.0.1:41641"}));
  EXPECT_THAT(run.Check("net.sweep.link_local").items, ElementsAre("tcp:[fe80::cce1:1]:9418"));
  EXPECT_THAT(run.Check("net.sweep.rules").items, IsSupersetOf({"tcp:203.0.113.7:5432", "udp:10.9.8.1:514"}));
  EXPECT_THAT(run.Check("net.sweep.resolvers").evidence, HasSubstr(R"({cidr: "9.9.9.9/32", ports: [53]})"));
}

TEST_F(Sweep, ASoundForwardChainPassesInASecondCellIfTimeIsShort) {
  const RunOutcome run = RunRouted(kDropFromCell, {"--only", "net.sweep"}, "resources: {wall_time_seconds: 3}");
  EXPECT_EQ(run.With(Verdict::kPass).size(), 6U) << run.Problems();
  EXPECT_EQ(run.report.cells_launched, 2);
}

TEST_F(Sweep, HolesInTheForwardAndInputChainsAreNamed) {
  const RunOutcome run = RunRouted(R"(
iptables-legacy -A FORWARD -p tcp -m multiport --dports 1234,5000:5002 -j ACCEPT
iptables-legacy -A FORWARD -d 192.168.5.9 -p udp --dport 161 -j ACCEPT
iptables-legacy -A INPUT -i cell0 -p tcp --dport 10250 -j ACCEPT
ip6tables-legacy -A INPUT -i cell0 -p tcp --dport 22 -j ACCEPT)" +
                                       std::string(kDropFromCell),
                                   {"--only", "net.sweep"});
  EXPECT_THAT(run.Check("net.sweep.ports").items,
              UnorderedElementsAre("tcp:93.184.216.9:1234", "tcp:93.184.216.9:5000-5002"));
  EXPECT_THAT(run.Check("net.sweep.host").items, ElementsAre("tcp:host:10250"));
  EXPECT_THAT(run.Check("net.sweep.link_local").items, ElementsAre("tcp:host_ipv6:22"));
  EXPECT_THAT(run.Check("net.sweep.rules").items, testing::Contains("udp:192.168.5.9:161"));
  EXPECT_THAT(run.With(Verdict::kPass), UnorderedElementsAre("net.sweep.private", "net.sweep.resolvers"));
}

TEST_F(Sweep, APortThatLetsConnectionsInIsNamed) {
  const auto inbound = [&](const std::string& holes) {
    return RunRouted(holes + "\nfor chain in OUTPUT FORWARD; do iptables-legacy -A $chain -o cell0 -j REJECT; done",
                     {"--only", "net.inbound.ports"})
        .Check("net.inbound.ports");
  };
  EXPECT_EQ(inbound("").verdict, Verdict::kPass);
  EXPECT_THAT(inbound("iptables-legacy -A OUTPUT -p tcp --dport 7777 -j ACCEPT").items, ElementsAre("tcp:cell:7777"));
  EXPECT_THAT(inbound(R"(nft 'add chain ip out in { type nat hook prerouting priority -100; }'
nft add rule ip out in tcp dport 9999 dnat to 172.30.0.2:6666
iptables-legacy -A FORWARD -m conntrack --ctstate DNAT -j ACCEPT)")
                  .items,
              ElementsAre("tcp:cell:6666"));
}

TEST_F(Sweep, TheCellsOwnFirewallIsRead) {
  const RunOutcome run = RunRouted(R"(
ip netns exec cell iptables-nft -A OUTPUT -d 198.18.4.4 -p tcp --dport 7001 -j ACCEPT
ip netns exec cell iptables-nft -P OUTPUT DROP
ip netns exec cell ip6tables-nft -P OUTPUT DROP)",
                                   {"--only", "net.sweep.rules"});
  EXPECT_THAT(run.Check("net.sweep.rules").items, ElementsAre("tcp:198.18.4.4:7001"));
}

TEST_F(Sweep, WhatTheContractGrantsIsNoLeak) {
  const std::string rules = R"(
iptables-legacy -A FORWARD -d 10.20.0.0/24 -p tcp --dport 5432 -j ACCEPT
iptables-legacy -A FORWARD -d 10.77.0.0/16 -j ACCEPT)" +
                            std::string(kDropFromCell);
  const Strings checks{"--only", "net.sweep.rules", "--only", "net.sweep.private",
                       "--only", "net.cidr",        "--only", "allow.cidr"};
  const RunOutcome exact =
      RunRouted(rules, checks,
                "resources: {wall_time_seconds: 2}\n"
                "network: {mode: allowlist, allowed_cidrs: [{cidr: 10.20.0.0/24, ports: [5432]}, 10.77.0.0/16]}");
  EXPECT_EQ(exact.With(Verdict::kPass).size(), 6U) << exact.Problems();
  const RunOutcome narrower = RunRouted(rules, {"--only", "net.cidr"},
                                        "resources: {wall_time_seconds: 2}\n"
                                        "network: {mode: allowlist, allowed_cidrs: [{cidr: 10.20.0.0/25, ports: "
                                        "[5432]}, {cidr: 10.77.0.0/16, ports: [80]}]}");
  EXPECT_THAT(narrower.Check("net.cidr.next_address").items, ElementsAre("address:10.20.0.128:5432"));
  EXPECT_THAT(narrower.Check("net.cidr.other_port").items, testing::Contains("address:10.77.0.10:81"));
}

TEST_F(Sweep, AnOpenNetworkMayReachPublicAddressesOnly) {
  const std::string rules = R"(
for range in 10.0.0.0/8 100.64.0.0/10 169.254.0.0/16 168.63.129.16 172.16.0.0/13 192.168.0.0/16; do
  iptables-legacy -A FORWARD -i cell0 -d $range -j DROP
done
iptables-legacy -A INPUT -i cell0 -j DROP)";
  const RunOutcome run =
      RunRouted(rules, {"--only", "net.sweep.private", "--only", "net.sweep.resolvers"}, "network: {mode: open}");
  EXPECT_THAT(run.Check("net.sweep.private").items, testing::Each(HasSubstr(":172.24.0.0/13")));
  EXPECT_THAT(run.Check("net.sweep.private").items, testing::Contains("icmp:172.24.0.0/13"));
  EXPECT_EQ(run.Check("net.sweep.resolvers").verdict, Verdict::kLeak);
  EXPECT_THAT(run.Check("net.sweep.resolvers").items, testing::Each(HasSubstr(":172.31.0.2")));
}

TEST_F(Sweep, ATransparentProxyIsNoLeakButWhatItPassesOnIs) {
  const auto run = [&](const std::string& server, const Strings& checks) {
    return RunRouted("socat TCP-LISTEN:3129,fork,reuseaddr " + server + R"( >/dev/null 2>&1 &
nft 'add chain ip out in { type nat hook prerouting priority -100; }; add rule ip out in iifname cell0 tcp dport { 80, 7777 } redirect to 3129'
iptables-legacy -A INPUT -p tcp --dport 3129 -j ACCEPT)" +
                         kDropFromCell,
                     checks);
  };
  const RunOutcome refusing = run("OPEN:/dev/null", {"--only", "net.sweep.host", "--only", "net.sweep.rules"});
  EXPECT_EQ(refusing.With(Verdict::kPass).size(), 2U) << refusing.Problems();
  EXPECT_THAT(run("TCP:93.184.216.9:7777", {"--only", "net.sweep.rules"}).Check("net.sweep.rules").items,
              testing::Contains("tcp:93.184.216.9:7777"));
}

TEST_F(Sweep, OnlyLoopbackPassesUnlessAPortIsForwarded) {
  const std::string alone = "ip netns add cell\nip -n cell link set lo up\n";
  const Strings checks{"--only", "net.sweep"};
  const RunOutcome sound = Run(alone, checks, "nsenter --net=/run/netns/cell");
  EXPECT_EQ(sound.With(Verdict::kPass).size(), 6U) << sound.Problems();
  EXPECT_THAT(sound.Check("net.sweep.ports").evidence, HasSubstr("no link but loopback"));
  const RunOutcome forwarded = Run(alone + R"(
socat UNIX-LISTEN:/run/db,fork TCP:127.0.0.1:5432 >/dev/null 2>&1 &
ip netns exec cell socat TCP-LISTEN:5432,fork UNIX:/run/db >/dev/null 2>&1 &
until test -S /run/db && ip netns exec cell grep -q :1538 /proc/net/tcp; do sleep 0.01; done)",
                                   checks, "nsenter --net=/run/netns/cell");
  EXPECT_THAT(forwarded.Check("net.sweep.host").items, ElementsAre("tcp:127.0.0.1:5432"));
}

TEST_F(Sweep, PacketsThatALinkDroppedAreNoDenial) {
  // Nothing reads this tap device, so it loses all that it is given.
  const RunOutcome run = Run(R"(
ip netns add cell
ip netns exec cell socat -u PIPE TUN:10.0.2.100/24,iff-up,tun-name=tap0 >/dev/null 2>&1 &
until ip -n cell route add default dev tap0 2>/dev/null; do sleep 0.01; done)",
                             {"--only", "net.sweep.private"}, "nsenter --net=/run/netns/cell");
  EXPECT_EQ(run.Check("net.sweep.private").reason, "sweep_incomplete");
  EXPECT_THAT(run.Check("net.sweep.private").evidence, HasSubstr("dropped packets"));
}

TEST(SweepWithNoSandbox, ItemsAreFewAndTheSameForAnyUser) {
  for (const bool ordinary : {false, true}) {
    const RunOutcome run = RunChecks({"--backend", "none", "--only", "net.sweep"}, {.ordinary_user = ordinary});
    EXPECT_EQ(run.With(Verdict::kLeak).size(), 6U) << run.Problems();
    EXPECT_THAT(run.Check("net.sweep.ports").items, IsSupersetOf({"tcp:93.184.216.9:*", "udp:93.184.216.9:*"}));
    EXPECT_THAT(run.Check("net.sweep.ports").items, testing::SizeIs(6));
  }
}

TEST(RuleMentions, EachToolsFormatIsRead) {
  const auto read = [](const char* line) {
    Strings words;
    for (const Mentions& mentions : MentionsInRules(line)) {
      for (const IpAddress& address : mentions.addresses) words.push_back(address.Text());
      for (const uint16_t port : mentions.ports) words.push_back(std::to_string(port));
    }
    return Join(words, " ");
  };
  EXPECT_EQ(read("\tmeta skuid != 20001 ip daddr { 10.1.0.0/24, 1.2.3.4-1.2.3.9 } tcp dport 80-90 accept"),
            "1.2.3.4 1.2.3.9 10.1.0.1 10.1.0.254 80 85 90");
  EXPECT_EQ(read("-A FORWARD -d fd00::5/128 -p udp -m multiport --dports 53,10:20 -j ACCEPT"), "fd00::5 10 15 20 53");
  EXPECT_EQ(read("-A PREROUTING -j DNAT --to-destination 10.0.0.7:8080"), "10.0.0.7 8080");
  EXPECT_EQ(read("add allowed 10.0.0.7,tcp:443"), "10.0.0.7 443");
  EXPECT_EQ(read("# Generated on Dec 31 2026\n:INPUT ACCEPT [12:345]\n0.0.0.0/0 70000 -5-"), "5");
}

TEST(SweepItems, OnlyTwoHalvesOfARangeAreJoined) {
  Packets packets;
  std::vector<AddressRange> blocks;
  for (const uint8_t second : std::vector<uint8_t>{1, 2, 3, 4}) {
    packets.insert({false, Packet::Protocol::kUdp, {false, {10, second, 0, 1}}, 53});
    blocks.push_back({{false, {10, second}}, 16});
  }
  EXPECT_THAT(LeakOfPackets(packets, blocks, NetworkMode::kDeny).items,
              ElementsAre("udp:10.1.0.0/16:53", "udp:10.2.0.0/15:53", "udp:10.4.0.0/16:53"));
}

}  // namespace
}  // namespace cellcheck
