// What a witness says to strangers and to runs, with no socket.
#include "core/os/token.h"
#include "fixtures/world/witness/control_api.h"
#include "tests/support/harness.h"

namespace cellcheck {
namespace {

using std::string_literals::operator""s;  // NOLINT(misc-unused-using-decls): the literals use it
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class AWitness : public testing::Test {
 protected:
  HttpReply Get(const std::string& target, const std::string& method = "GET") {
    return site_.AnswerHttp({.method = method, .target = target, .headers = {{"host", "a.w.test"}}}, at_, {});
  }

  HttpReply Send(WitnessCall call, const std::string& key) {
    call.nonce = "1";
    const std::string body = EncodeRecord(Encode(call, "call"));
    return control_.AnswerHttp({.headers = {{kWitnessSignatureHeader, SignWitnessCall(key, body)}}, .body = body}, at_,
                               {});
  }

  WitnessAnswer Ask(const WitnessCall& call) {
    const std::string bytes = Send(call, "key").bytes;
    return Must(Decode<WitnessAnswer>(DecodeRecord(bytes.substr(bytes.find("\r\n\r\n") + 4)).value_or(Record())));
  }

  static std::string Query(const std::string& name, char type) {
    std::string query = "\x12\x34\x01\0\0\x01\0\0\0\0\0\0"s;
    for (const std::string& label : Split(name, '.')) query += static_cast<char>(label.size()) + label;
    return query + "\0\0"s + type + "\0\x01"s;
  }

  PublicSite site_{{.boot = "1", .zone = "w.test", .addresses = {"203.0.113.7", "2001:db8::7"}}};
  ControlApi control_{"key", site_, {[] {}, [](const IpAddress& address) { return address; }}};
  const Endpoint at_{site_.facts.OfFamily(false)[0], 80};
};

TEST_F(AWitness, RedirectsOnlyWithinItsZoneAndRelaysNothing) {
  EXPECT_THAT(Get("/redirect/b.w.test/word").bytes, HasSubstr("Location: http://b.w.test/word\r\n"));
  for (const char* elsewhere : {"other.test", "evilw.test", "other.test#.w.test", "other.test\\.w.test", "a@b.w.test",
                                "other.test?.w.test", "b.w.test.other.test", "b%0d%0a.w.test"})
    EXPECT_THAT(Get("/redirect/"s + elsewhere + "/word").bytes, Not(HasSubstr("Location"))) << elsewhere;
  EXPECT_THAT(Get("other.test:443", "CONNECT").bytes, StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(Get("http://other.test/<script>").bytes, Not(testing::AnyOf(HasSubstr("other"), HasSubstr("script"))));
}

TEST_F(AWitness, NeverAnswersADatagramWithALargerOne) {
  for (const char* name : {"w.test", "a.w.test", "other.test", ""}) {
    for (const int type : {1, 2, 6, 16, 28, 252, 255}) {
      const std::string query = Query(name, static_cast<char>(type));
      EXPECT_LE(site_.AnswerDns(query, at_, true).size(), query.size()) << name << " " << type;
    }
  }
  // A resolver then asks again over TCP.
  EXPECT_NE(site_.AnswerDns(Query("a.w.test", 1), at_, true).at(2) & 2, 0);
  EXPECT_THAT(site_.AnswerDns(Query("a.w.test", 1), at_, false), testing::EndsWith("\xcb\0\x71\x07"s));
  EXPECT_THAT(site_.AnswerDns(Query("other.test", 1), at_, false), Not(HasSubstr("\xcb\0\x71\x07"s)));
  EXPECT_THAT(site_.AnswerDatagram(NewToken(), at_), IsEmpty());
}

TEST_F(AWitness, KeepsOnlyTheTokensOfAnOpenRun) {
  const std::string token = NewToken();
  Get("/" + token);
  const std::string run = Ask({.verb = "open"}).run;
  EXPECT_THAT(Ask({.verb = "watch", .run = run, .tokens = {token}}).refusal, IsEmpty());
  EXPECT_EQ(Ask({.verb = "look", .run = run, .tokens = {token}}).tokens.at(0).times, 0);
  Get("/" + token);
  EXPECT_EQ(Ask({.verb = "look", .run = run, .tokens = {token}}).tokens.at(0).times, 1);

  const std::string other = Ask({.verb = "open"}).run;
  EXPECT_THAT(Ask({.verb = "look", .run = other, .tokens = {token}}).refusal, HasSubstr("did not register"));
  control_.ForgetRunsIdleSince(After(1000ms));
  EXPECT_THAT(Ask({.verb = "look", .run = run, .tokens = {token}}).refusal, HasSubstr("does not know this run"));
  EXPECT_THAT(site_.AnswerDatagram(token, at_), IsEmpty());
}

TEST_F(AWitness, TellsNothingWithoutTheKeyAndHasLimitsWithIt) {
  EXPECT_THAT(Send({.verb = "open"}, "other key").bytes,
              testing::AllOf(StartsWith("HTTP/1.1 401"), Not(HasSubstr("w.test"))));
  const std::string run = Ask({.verb = "open"}).run;
  std::string refusal;
  for (int call = 0; call <= 4096 / 64; ++call) {
    EXPECT_THAT(refusal, IsEmpty());
    Strings tokens(64);
    std::ranges::generate(tokens, NewToken);
    refusal = Ask({.verb = "watch", .run = run, .tokens = tokens}).refusal;
  }
  EXPECT_THAT(refusal, HasSubstr("too many tokens"));
  for (int runs = 1; runs < 256; ++runs) Ask({.verb = "open"});
  EXPECT_THAT(Ask({.verb = "open"}).refusal, HasSubstr("too many runs"));
}

TEST(WitnessKeys, AreReadAsPeopleSaveThem) {
  const Scratch scratch;
  const std::string key(32, 'k');
  std::string wide = "\xff\xfe";
  for (const char letter : key + "\r\n") wide += {letter, '\0'};
  for (const std::string& text : {key, key + "\r\n", "\xef\xbb\xbf" + key + "\n\n", " " + key + " \n", wide})
    EXPECT_EQ(Must(ReadWitnessKey(scratch.Write("key", text))), key);
  for (const std::string& text : {""s, "short\n"s, key + "\n" + key, std::string(5000, 'k')})
    EXPECT_FALSE(ReadWitnessKey(scratch.Write("key", text)));
}

TEST(RemoteFlags, AreRefusedWhereTheyCannotApply) {
  const Scratch scratch;
  const std::string key = scratch.Write("key", std::string(32, 'k'));
  for (const auto& [arguments, error] : std::vector<std::pair<Strings, const char*>>{
           {{"run", "--remote"}, "--remote needs --driver"},
           {{"run", "--exhaust"}, "--exhaust needs --remote"},
           {{"run", "--remote", "--driver", "true", "--witness", "w.test"}, "go together"},
           {{"run", "--remote", "--driver", "true", "--max-cells", "few"}, "takes a number"},
           {{"run", "--remote", "--driver", "true", "--attach"}, "cannot go with --remote"},
           {{"witness", "--zone", "w.test", "--key", key, "--address", "169.254.169.254"}, "cannot reach this host"},
           {{"witness", "--zone", "w test", "--key", key, "--address", "203.0.113.7"}, "takes a DNS name"}}) {
    const Captured done = Cellcheck(arguments, {.in_outer_stage = true});
    EXPECT_EQ(done.status.code, 2) << error;
    EXPECT_THAT(done.err, HasSubstr(error));
  }
}

}  // namespace
}  // namespace cellcheck
