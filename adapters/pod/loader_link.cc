#include "adapters/pod/loader_link.h"

#include <poll.h>
#include <sys/socket.h>

namespace cellcheck {
namespace {

// The job may share the loader's processes, so what it says is bounded.
constexpr size_t kLongestLoaderAnswer = size_t{300} << 20;
constexpr size_t kMostLoaderRecords = 200'000;

}  // namespace

Result<std::unique_ptr<LoaderLink>> LoaderLink::Open(const Kubectl& kubectl, const std::string& pod) {
  auto link = std::make_unique<LoaderLink>();
  auto [ours, theirs] = TRY(MakeSocketPair(SOCK_STREAM));
  link->channel_ = std::move(ours);
  link->complaints_ = TRY(FileInMemory());
  link->kubectl_ = TRY(Spawn(kubectl.CommandFor({"exec", "-i", pod, "-c", kLoaderContainer, "--", kLoaderPath}),
                             {.in = theirs.Get(), .out = theirs.Get(), .err = link->complaints_.Get()}));
  return link;
}

Status LoaderLink::Send(std::string_view bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    if (!WaitReady(channel_.Get(), POLLOUT, deadline)) return Fail("it takes nothing");
    const ssize_t sent = send(channel_.Get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return Fail("it has ended");
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(sent, 0)));
  }
  return {};
}

Status LoaderLink::Receive(Deadline deadline) {
  if (!WaitReadable(channel_.Get(), deadline)) return Fail("it does not answer");
  const std::string more = ReadSome(channel_.Get()).value_or("");
  pending_ += more;
  if (pending_.size() > kLongestLoaderAnswer) return Fail("its answer is too long");
  return more.empty() ? Fail("it has ended") : Status{};
}

// The last record is `done` or `failed`.
Result<LoaderLink::Answer> LoaderLink::Converse(const Record& request, std::string_view bytes) {
  const Deadline deadline = After(60s);
  TRY(Send(EncodeRecord(request) + "\n", deadline));
  TRY(Send(bytes, deadline));
  Answer answer;
  while (answer.records.empty() || !Has({"done", "failed"}, answer.records.back().type)) {
    while (pending_.find('\n') == std::string::npos) TRY(Receive(deadline));
    const size_t start = pending_.find('\n') + 1;
    const std::optional<Record> record = DecodeRecord(pending_.substr(0, start - 1));
    if (!record || record->Number("size") < 0 || answer.records.size() == kMostLoaderRecords)
      return Fail("its answer is malformed");
    const auto size = static_cast<size_t>(record->Number("size"));
    while (pending_.size() < start + size) TRY(Receive(deadline));
    if (size > 0) answer.data = pending_.substr(start, size);
    pending_.erase(0, start + size);
    answer.records.push_back(*record);
  }
  return answer;
}

Result<LoaderLink::Answer> LoaderLink::Ask(Record request, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  TRY(intact_);
  if (!bytes.empty()) request.Add("size", std::ssize(bytes));
  Result<Answer> answer = Converse(request, bytes);
  if (!answer) {
    const std::string said(Trim(ReadBack(complaints_.Get(), 1000).value_or("")));
    intact_ = Fail("the loader in the pod was lost: " + (said.empty() ? answer.error().message : Printable(said)));
    return Failure(intact_.error());
  }
  if (answer->records.back().type == "failed")
    return Fail("in the pod, " + Printable(answer->records.back().Text("text")));
  answer->records.pop_back();
  return answer;
}

}  // namespace cellcheck
