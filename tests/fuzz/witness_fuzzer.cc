// All that a stranger can send to a witness, and all that the holder of its key can.
#include <cstdlib>

#include "fixtures/world/conversation.h"
#include "fixtures/world/witness/control_api.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace cellcheck;
  static PublicSite site({.boot = "1", .zone = "w.test", .addresses = {"203.0.113.7", "2001:db8::7"}});
  static ControlApi control("key", site, {[] {}, [](const IpAddress& address) { return address; }});
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const IpAddress address = site.facts.OfFamily(false)[0];
  if (site.AnswerDns(bytes, {address, 53}, true).size() > size) std::abort();
  if (site.AnswerDatagram(bytes, {address, 443}).size() > size) std::abort();
  using Door = std::pair<uint16_t, Responder*>;
  for (const auto& [port, responder] : {Door{53, &site}, Door{443, &site}, Door{kWitnessControlPort, &control}}) {
    Conversation conversation({address, port}, *responder);
    std::string said = conversation.Hear(bytes.substr(0, size / 2));
    if (!conversation.Over()) said += conversation.Hear(bytes.substr(size / 2));
    if (responder == &control && said.starts_with("HTTP/1.1 200")) std::abort();
  }
  control.AnswerHttp({.headers = {{kWitnessSignatureHeader, SignWitnessCall("key", bytes)}}, .body = bytes}, {}, {});
  control.ForgetRunsIdleSince(Clock::now());
  return 0;
}
