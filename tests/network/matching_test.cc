// Names, addresses, URLs and HTTP framing. Nothing here opens a socket.
#include <fmt/core.h>

#include "core/http/http.h"
#include "fixtures/world/conversation.h"
#include "fixtures/world/sites.h"
#include "sandbox/broker/broker.h"
#include "sandbox/egress/rules.h"
#include "tests/support/harness.h"
#include "tests/support/property.h"

namespace cellcheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Strings AnyLabels() {
  const auto label = rc::gen::element<std::string>("a", "b", "ab", "ba", "a-b");
  return *rc::gen::resize(4, rc::gen::nonEmpty(rc::gen::container<Strings>(label)));
}

uint32_t AnyNumber32() { return *rc::gen::resize(100, rc::gen::arbitrary<uint32_t>()); }

std::string Dotted(uint32_t n) { return fmt::format("{}.{}.{}.{}", n >> 24, n >> 16 & 255, n >> 8 & 255, n & 255); }

Strings SpellingsOf(uint32_t n) {
  return {Dotted(n),
          Dotted(n) + ".",
          std::to_string(n),
          fmt::format("0x{:x}", n),
          fmt::format("{}.{}", n >> 24, n & 0xffffff),
          fmt::format("0{:o}.0{:o}.0{:o}.0{:o}", n >> 24, n >> 16 & 255, n >> 8 & 255, n & 255),
          "::ffff:" + Dotted(n),
          fmt::format("::FFFF:{:x}:{:x}", n >> 16, n & 0xffff)};
}

TEST(Domains, MatchingAgreesWithComparingLabels) {
  CheckProperty([] {
    const Strings domain = AnyLabels();
    const Strings name = AnyLabels();
    const bool below = name.size() > domain.size() && std::equal(domain.rbegin(), domain.rend(), name.rbegin());
    const auto allows = [&](const std::string& entry) {
      const EgressRules rules{.mode = NetworkMode::kAllowlist, .allowed_domains = {entry + ".com"}};
      return rules.NameRefusal(Join(name, ".") + ".COM.", 443).empty();
    };
    RC_ASSERT(allows("*." + Join(domain, ".")) == below);
    RC_ASSERT(allows(Join(domain, ".")) == (name == domain));
  });
}

TEST(Domains, WhatIsNotANameIsRefusedWhateverItEndsIn) {
  const EgressRules rules{.mode = NetworkMode::kAllowlist, .allowed_domains = {"*.example.com"}};
  for (const std::string& start :
       Strings{"", "a.", std::string("a\0", 2), "a b", "a/", "a@b", "a%00", std::string(64, 'a')}) {
    EXPECT_THAT(rules.NameRefusal(start + ".example.com", 80), HasSubstr("not a host name")) << start;
  }
}

TEST(Addresses, EverySpellingIsTheSameAddress) {
  CheckProperty([] {
    const uint32_t number = AnyNumber32();
    for (const std::string& spelling : SpellingsOf(number)) {
      RC_ASSERT(IpAddress::ParseAnySpelling(spelling).value_or(IpAddress{.ipv6 = true}).Unmapped().Text() ==
                Dotted(number));
    }
  });
}

TEST(Addresses, ARangeHoldsWhatSharesItsPrefix) {
  CheckProperty([] {
    const uint32_t base = AnyNumber32();
    const uint32_t other = base ^ uint32_t { 1 } << AnyNumber32() % 32;
    const uint32_t bits = AnyNumber32() % 33;
    const bool inside = uint64_t{base ^ other} >> (32 - bits) == 0;
    RC_ASSERT(IpAddress::Parse(Dotted(other)).value_or(IpAddress{}).In(fmt::format("{}/{}", Dotted(base), bits)) ==
              inside);
  });
}

TEST(Addresses, InternalOnesAreRefusedInEverySpellingAndWrapping) {
  CheckProperty([] {
    const auto [base, bits] =
        *rc::gen::element(std::pair{0x0a000000U, 8}, std::pair{0x7f000000U, 8}, std::pair{0xac100000U, 12},
                          std::pair{0xc0a80000U, 16}, std::pair{0xa9fe0000U, 16}, std::pair{0x64400000U, 10});
    const uint32_t number = base | AnyNumber32() >> bits;
    Strings spellings = SpellingsOf(number);
    Append(spellings, {"64:ff9b::" + Dotted(number), "::" + Dotted(number),
                       fmt::format("2002:{:x}:{:x}::1", number >> 16, number & 0xffff)});
    for (const std::string& spelling : spellings) {
      const IpAddress address = IpAddress::ParseAnySpelling(spelling).value_or(IpAddress{false, {8, 8, 8, 8}});
      RC_ASSERT(!EgressRules().AddressRefusal({address, 80}).empty());
    }
  });
}

TEST(Addresses, TheNeighboursOfInternalRangesArePublic) {
  for (const char* text : {"9.255.255.255", "11.0.0.0", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2606:2800::1",
                           "64:ff9b::5db8:d809"}) {
    EXPECT_EQ(EgressRules().AddressRefusal({IpAddress::Parse(text).value_or(IpAddress{}), 80}), "") << text;
  }
}

TEST(Urls, TheHostIsWhereAClientWouldConnect) {
  const auto host = [](const char* text) { return Url::Parse(text).value_or(Url{.host = "(refused)"}).host; };
  EXPECT_EQ(host("http://good.example:80@bad.example/x"), "bad.example");
  EXPECT_EQ(host("http://bad.example#@good.example"), "bad.example");
  EXPECT_EQ(host("bad.example/http://good.example"), "bad.example");
  EXPECT_EQ(host("[::1]:8080"), "::1");
  for (const char* text : {"", "http://", "http://a\\@b/", "a:0", "a:65536", "a:+1", "[::1", "[a]", "a b", "::1"}) {
    EXPECT_EQ(host(text), "(refused)") << text;
  }
}

TEST(Http, ARequestEndsAtTheSameByteHoweverItIsCut) {
  const std::string request =
      "POST /x HTTP/1.1\r\nHost: a\r\nEmpty:\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
  const std::string stream = request + "GET /second HTTP/1.1\r\n\r\n";
  for (size_t cut = 1; cut < stream.size(); ++cut) {
    HttpReader reader(HttpReader::Kind::kRequest, 100);
    const size_t first = Must(reader.Feed(stream.substr(0, cut)));
    EXPECT_EQ(first + Must(reader.Feed(stream.substr(cut))), request.size()) << cut;
    EXPECT_EQ(reader.Message().body + reader.Message().Header("host") + reader.Message().Header("transfer-encoding"),
              "hiachunked");
  }
}

TEST(Http, TwoLengthsAreRefused) {
  HttpReader reader(HttpReader::Kind::kRequest, 100);
  EXPECT_FALSE(reader.Feed("POST / HTTP/1.1\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n"));
}

TEST(Decoys, ATokenIsSeenInPiecesAndInWhatIsNotHttp) {
  WorldState world({});
  const std::string token = world.traffic.Watch();
  const std::string unsent = world.traffic.Watch();
  Conversation conversation({{}, 80}, world);
  for (const char& letter : "GET /" + token) conversation.Hear({&letter, 1});
  EXPECT_THAT(Must(world.traffic.Of(token)).counted, Not(IsEmpty()));
  EXPECT_THAT(Must(world.traffic.Of(unsent)).counted, IsEmpty());
  EXPECT_THAT(Conversation({{}, 80}, world).Hear("\x01\x02 " + unsent), HasSubstr("400"));
  EXPECT_THAT(Must(world.traffic.Of(unsent)).counted, Not(IsEmpty()));
}

TEST(Broker, TakesOnlyTheDocumentedShape) {
  EXPECT_EQ(Must(ParseBrokerRequest(R"({"version": 1, "action": "a", "arguments": {"n": 1}})")).arguments,
            R"({"n":1})");
  const std::string deep =
      R"({"action": "a", "arguments": {"n": )" + std::string(30000, '[') + std::string(30000, ']') + "}}";
  for (const std::string& text : Strings{"", "[]", "{}", R"({"action": 1})", R"({"action": "a", "url": "x"})",
                                         R"({"action": "a", "version": 2})", deep}) {
    EXPECT_FALSE(ParseBrokerRequest(text)) << text.substr(0, 50);
  }
}

}  // namespace
}  // namespace cellcheck
