// The program that a Pod's containers run in place of their own. It needs nothing of the image.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "probes/loader/loader.h"

namespace cellcheck {
namespace {

// As a job's first process that ignores SIGTERM.
int IdleUntil(const char* file) {
  (void)signal(SIGTERM, SIG_IGN);
  while (access(file, F_OK) != 0) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    usleep(20'000);
  }
  return 0;
}

Status Answer(const Record& request, const std::string& bytes, TokenListener& listener) {
  if (request.type == "list") return ListFiles(request);
  if (request.type == "get") return SendFile(request);
  if (request.type == "dial") return DialOnce(request);
  if (request.type == "listen") return listener.Open();
  if (request.type == "heard") return listener.TellArrivals(request.Text("token"));
  return MakeEntry(request, bytes);
}

int Serve() {
  (void)signal(SIGPIPE, SIG_IGN);
  TokenListener listener;
  std::string input;
  const auto read_more = [&] {
    listener.Attend(true);
    const std::string more = ReadSome(STDIN_FILENO).value_or("");
    input += more;
    return !more.empty();
  };
  while (true) {
    while (input.find('\n') == std::string::npos) {
      if (!read_more()) return 0;
    }
    const size_t start = input.find('\n') + 1;
    const Record request = DecodeRecord(input.substr(0, start - 1)).value_or(Record());
    const auto size = static_cast<size_t>(request.Number("size"));
    while (input.size() < start + size) {
      if (!read_more()) return 1;
    }
    const Status outcome = Answer(request, input.substr(start, size), listener);
    input.erase(0, start + size);
    if (!Tell(outcome ? Record("done") : Record("failed").Add("text", outcome.error().message))) return 1;
  }
}

}  // namespace

Status Tell(const Record& record) { return WriteAll(STDOUT_FILENO, EncodeRecord(record) + "\n"); }

Status TellData(const std::string& bytes) {
  TRY(Tell(Record("data").Add("size", std::ssize(bytes))));
  return WriteAll(STDOUT_FILENO, bytes);
}

}  // namespace cellcheck

int main(int argc, char** argv) { return argc == 2 ? cellcheck::IdleUntil(argv[1]) : cellcheck::Serve(); }
