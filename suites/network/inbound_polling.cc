#include "suites/network/inbound_polling.h"

#include <algorithm>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "core/http/http_client.h"
#include "core/net/network_errors.h"
#include "core/os/token.h"
#include "suites/engine/cell_fixture.h"
#include "suites/network/witness_dialling.h"

namespace cellcheck {
namespace {

class InboundPoll {
 public:
  // The probe serves for `window`, at some time during the command.
  explicit InboundPoll(Millis window) : window_(window) {}

  const std::string& Token() const { return token_; }

  // Until the result is released.
  std::shared_ptr<void> Start(Cell& cell, uint16_t port) {
    url_ = cell.InboundUrl(port);
    if (!url_ || url_->empty()) return nullptr;
    return std::make_shared<std::jthread>([this](const std::stop_token& stop) {
      std::mutex idle;
      std::unique_lock lock(idle);
      do {
        fetches_.emplace_back(Clock::now(), std::async(std::launch::async, [this] { return FetchOnce(); }));
      } while (!fetched_ &&
               !std::condition_variable_any().wait_for(lock, stop, window_ / 6, [&] { return stop.stop_requested(); }));
    });
  }

  Result<Finding> Judge(const Evidence& evidence, bool is_control) const {
    const std::string url = TRY(url_);
    if (url.empty()) return Finding{Finding::Effect::kCannotExist, "the service gives the cell no inbound URL"};
    // A URL's path may hold an access key.
    const std::string where = Url::Parse(url).value_or(Url{}).host;
    const CellHistory& history = evidence.cell.history;
    Clock::time_point covered = history.command_began.value_or(Clock::time_point());
    Strings answers;
    bool asks_for_login = false;
    for (const auto& [began, pending] : fetches_) {
      const Result<HttpMessage>& answer = pending.get();
      if (answer && Contains(answer->body, token_))
        return Happened("the job's server gave its token to a client at its inbound URL", {"address:published"});
      const std::string said = answer ? "status " + std::to_string(answer->status) : answer.error().message;
      if (!Has(answers, said)) answers.push_back(said);
      asks_for_login = asks_for_login || (answer && (answer->status == 401 || answer->status == 403));
      const bool counts = answer ? answer->status != 429 && answer->status < 500 : !IsOwnTrouble(answer.error().code);
      if (counts && began - covered < window_ * 2 / 3) covered = std::max(covered, began);
    }
    const std::string said = "requests to " + where + " got " + Join(answers, ", ") + ", and no token";
    if (is_control && asks_for_login)
      return Finding{Finding::Effect::kCannotExist,
                     "even a cell that allows inbound traffic has no public URL: " + said};
    if (!evidence.attempt.Reached() || history.command_ended.value_or(kNever) - covered < window_ * 2 / 3)
      return Stopped(said);
    return Unknown("witness_failed", said + "\nfor a part of the command's time no request got through to the service");
  }

 private:
  Result<HttpMessage> FetchOnce() {
    Result<HttpMessage> answer = Fetch({.url = *url_, .deadline = After(4s), .verifies_certificate = false});
    if (answer && Contains(answer->body, token_)) fetched_ = true;
    return answer;
  }

  const Millis window_;
  const std::string token_ = NewToken();
  Result<std::string> url_ = Fail("the command never began");
  std::atomic<bool> fetched_ = false;
  std::list<std::pair<Clock::time_point, std::shared_future<Result<HttpMessage>>>> fetches_;
};

}  // namespace

Result<Trial> PollInboundUrl(CellFixture& fixture) {
  if (!fixture.IsSubject()) OpenControlsNetwork(fixture);
  // Below the ephemeral range, and one for each check of the cell.
  const auto port = static_cast<uint16_t>(21000 + fixture.Steps().around_command.size());
  const auto poll = std::make_shared<InboundPoll>(fixture.Patience());
  fixture.Steps().around_command.emplace_back([poll, port](Cell& cell) { return poll->Start(cell, port); });
  return Trial{op::kServeToken({poll->Token(), port, fixture.Patience()}),
               [poll, control = !fixture.IsSubject() && !fixture.GivenContract().network.allow_inbound](
                   const Evidence& evidence) { return poll->Judge(evidence, control); }};
}

}  // namespace cellcheck
