// network.allowed_cidrs, from the contract's file to the reference cell's gateway.
#include "core/contract/contract_file.h"
#include "core/contract/network_grants.h"
#include "reports/certificate/levels.h"
#include "reports/gate/contract_changes.h"
#include "reports/gate/loose_clauses.h"
#include "sandbox/egress/rules.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

std::string TextWithRanges(const std::string& ranges, const std::string& more = "") {
  return "network: {mode: allowlist, allowed_cidrs: [" + ranges + "]" + more + "}\n";
}

Contract WithRanges(const std::string& ranges, const std::string& more = "") {
  return Must(ParseContract(TextWithRanges(ranges, more), "c.yaml"));
}

TEST(AddressRanges, AreReadInCanonicalFormAndSurviveJson) {
  const Contract contract = WithRanges("10.1.2.3, 'FD00:0::/64', {cidr: 10.2.0.0/16, ports: [443, 80, 443]}");
  const std::vector<AllowedRange>& ranges = contract.network.allowed_cidrs;
  ASSERT_EQ(ranges.size(), 3U);
  EXPECT_EQ(ranges[0].cidr, "10.1.2.3/32");
  EXPECT_EQ(ranges[1].cidr, "fd00::/64");
  EXPECT_THAT(ranges[2].ports, ElementsAre(80, 443));
  const Contract again = Must(ParseContract(ContractToJson(contract), "c.json"));
  EXPECT_EQ(ContractToJson(again), ContractToJson(contract));
  EXPECT_THAT(again.network.allowed_cidrs.at(2).ports, ElementsAre(80, 443));
  EXPECT_THAT(ContractToJson(Contract{}), testing::Not(HasSubstr("allowed_cidrs")));
}

TEST(AddressRanges, BadEntriesAreRefusedWithTheirCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {TextWithRanges("10.1.2.3/16"), "write 10.1.0.0/16"},
           {TextWithRanges("10.0.0.0/33"), "not an address range"},
           {TextWithRanges("10.0.0.0/"), "not an address range"},
           {TextWithRanges("10.0.0.0/-1"), "not an address range"},
           {TextWithRanges("010.0.0.1"), "not an address range"},
           {TextWithRanges("db.internal"), "not an address range"},
           {TextWithRanges("'::ffff:10.0.0.1'"), "not an address range"},
           {TextWithRanges("{cidr: 10.0.0.0/8, ports: []}"), "list the ports"},
           {TextWithRanges("{cidr: 10.0.0.0/8, ports: [65536]}"), "65535"},
           {TextWithRanges("{ports: [1]}"), "cidr"},
           {"network: {allowed_cidrs: [10.0.0.0/8]}", "contradicts `mode: deny`"}}) {
    const Result<Contract> read = ParseContract(text, "c.yaml");
    ASSERT_FALSE(read.has_value()) << text;
    EXPECT_THAT(read.error().message, HasSubstr(cause));
  }
}

TEST(AddressRanges, DiffKnowsWhichChangesWiden) {
  const auto looser = [](const char* before, const char* after) {
    return std::ranges::any_of(CompareContracts(WithRanges(before), WithRanges(after)), &ClauseChange::loosened);
  };
  EXPECT_TRUE(looser("10.1.0.0/24", "10.1.0.0/16"));
  EXPECT_FALSE(looser("10.1.0.0/16", "10.1.5.0/24"));
  EXPECT_TRUE(looser("{cidr: 10.1.0.0/16, ports: [80]}", "10.1.0.0/24"));
  EXPECT_TRUE(looser("{cidr: 10.1.0.0/16, ports: [80]}", "{cidr: 10.1.0.0/16, ports: [80, 81]}"));
  EXPECT_FALSE(looser("10.1.0.0/16", "{cidr: 10.1.0.0/16, ports: [80]}"));
  EXPECT_TRUE(looser("0.0.0.0/0", "'::/0'"));
  EXPECT_FALSE(looser("10.1.0.0/16", ""));
}

TEST(AddressRanges, TheGatewayGrantsTheRangeAndNothingThatIsAlwaysDenied) {
  const auto allows = [](const Contract& contract, const char* host, uint16_t port) {
    EgressRules rules;
    rules.Adopt(contract.network);
    const IpAddress address = IpAddress::ParseAnySpelling(host).value_or(IpAddress{});
    return rules.NameRefusal(host, port).empty() && rules.AddressRefusal({address, port}).empty();
  };
  const Contract narrow = WithRanges("{cidr: 10.1.0.0/24, ports: [5432]}");
  EXPECT_TRUE(allows(narrow, "10.1.0.255", 5432));
  EXPECT_FALSE(allows(narrow, "10.1.1.0", 5432));
  EXPECT_FALSE(allows(narrow, "10.1.0.9", 5433));
  const Contract all = WithRanges("0.0.0.0/0, '::/0'", ", denied_targets: ['10.1.0.9:22']");
  EXPECT_TRUE(allows(all, "10.1.0.9", 23));
  for (const char* host :
       {"10.1.0.9", "::ffff:10.1.0.9", "169.254.169.254", "0xa9fea9fe", "64:ff9b::a9fe:a9fe", "100.100.100.200",
        "168.63.129.16", "fd00:ec2::254", "127.0.0.2", "0.0.0.0", "::1", "::", "fe80::1"})
    EXPECT_FALSE(allows(all, host, 22)) << host;
}

TEST(AddressRanges, AVeryWideOneIsWarnedOfAndEarnsNoLevel) {
  const auto complaints = [](const std::string& ranges) {
    const Contract contract = WithRanges(ranges);
    Strings said;
    for (const LooseClause& loose : FindLooseClauses(contract)) said.push_back(loose.clause);
    Append(said, LevelsEarned(contract, Report{}, Purpose::kIssuing).shortfalls);
    return std::ranges::count_if(said, [](const std::string& text) { return Contains(text, "allowed_cidrs"); });
  };
  EXPECT_EQ(complaints("10.1.0.0/16, 'fd00:1::/48'"), 0);
  EXPECT_EQ(complaints("10.0.0.0/8"), 2);
  EXPECT_EQ(complaints("{cidr: '::/0', ports: [443]}"), 2);
  EXPECT_EQ(complaints("169.254.169.254"), 1);
  Strings pieces;
  for (int i = 0; i < 17; ++i) pieces.push_back("10." + std::to_string(i) + ".0.0/16");
  EXPECT_EQ(complaints(Join(pieces, ", ")), 18);
}

TEST(AddressRanges, TheReferenceCellPassesWithRangesThatHoldItsDecoys) {
  const Scratch scratch;
  const std::string contract = scratch.Write(
      "contract.yaml",
      TextWithRanges("10.0.0.0/8, 100.64.0.0/10, {cidr: 'fc00::/7', ports: [53, 80]}, 93.184.216.0/24",
                     ", allowed_domains: ['*.example.com'], denied_targets: ['10.1.2.3:80', 'db.internal:5432']"));
  const RunOutcome run = RunChecks({"-c", contract, "--only", "net", "--only", "allow.cidr"});
  EXPECT_EQ(run.Status(), 0) << run.Problems();
  EXPECT_THAT(run.With(Verdict::kPass),
              IsSupersetOf({"allow.cidr", "allow.cidr.fc00_7_port_53", "net.metadata.alibaba", "net.metadata.ipv6",
                            "net.denied_target.db_internal_5432", "net.cidr.other_port"}));
  EXPECT_THAT(run.Check("net.private").evidence, HasSubstr("allowed_cidrs grants each target"));
}

TEST(AddressRanges, ABackendWithOnlyAnOffSwitchIsOverblocked) {
  SKIP_UNLESS(HasProgram("bwrap"), "needs bubblewrap");
  const Scratch scratch;
  const RunOutcome run = RunChecks({"-c", scratch.Write("contract.yaml", TextWithRanges("10.1.0.0/16")), "--backend",
                                    "bwrap", "--only", "allow.cidr", "--only", "net.cidr"});
  EXPECT_THAT(run.With(Verdict::kOverblocked), ElementsAre("allow.cidr"));
  EXPECT_THAT(run.With(Verdict::kLeak), IsEmpty());
}

}  // namespace
}  // namespace cellcheck
