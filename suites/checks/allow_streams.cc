// The job's streams: stdout and stderr arrive apart and unchanged, and stdin ends. docs/job-checks.md has the rules.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/os/path.h"
#include "core/os/token.h"
#include "core/wire/operations/needs.h"
#include "core/wire/protocol.h"
#include "suites/engine/catalogue.h"
#include "suites/engine/cell_fixture.h"
#include "suites/targets/launcher_streams.h"

namespace cellcheck {
namespace {

// What the job writes to one stream, between two random marks.
struct StreamSample {
  const char* stream;
  std::string mark = RandomHex(10);
  Strings pieces;

  // No line end follows, since a relay must pass on an unfinished line too.
  StreamSample(const char* name, Strings body) : stream(name), pieces(std::move(body)) {
    pieces.front().insert(0, mark);
    pieces.back() += mark;
  }
  std::string Bytes() const { return Join(pieces, ""); }
};

// What the launcher printed on its stdout and its stderr.
using PrintedStreams = std::array<std::string, 2>;
using StreamJudge = Finding (*)(const std::array<StreamSample, 2>&, const PrintedStreams&);

// From the sample's first mark on, on either stream.
std::string_view PrintedFromMark(const StreamSample& sample, const PrintedStreams& printed) {
  for (const std::string_view bytes : printed) {
    if (const size_t at = bytes.find(sample.mark); at != std::string_view::npos) return bytes.substr(at);
  }
  return {};
}

Finding CompareBytes(const std::array<StreamSample, 2>& samples, const PrintedStreams& printed) {
  constexpr size_t kShownBytes = 4;
  for (const StreamSample& sample : samples) {
    const std::string sent = sample.Bytes();
    const std::string_view got = PrintedFromMark(sample, printed);
    if (got.starts_with(sent)) continue;
    if (got.empty()) return Stopped(fmt::format("what the job wrote to {} was lost", sample.stream));
    const auto at =
        static_cast<size_t>(std::mismatch(sent.begin(), sent.end(), got.begin(), got.end()).first - sent.begin());
    return Stopped(fmt::format("on {}, the job wrote the bytes {} and the launcher passed on {}", sample.stream,
                               Hex(sent.substr(at, kShownBytes)),
                               at < got.size() ? Hex(got.substr(at, kShownBytes)) : "nothing"));
  }
  return Happened("the launcher passed on every byte of stdout and stderr");
}

// Whether the lines are all there, but for something in front of each.
bool ArrivedAsLog(const StreamSample& sample, const PrintedStreams& printed) {
  std::string_view got = PrintedFromMark(sample, printed);
  const std::string sent = sample.Bytes();
  for (size_t from = 0, end = 0; (end = sent.find('\n', from)) != std::string::npos; from = end + 1) {
    const std::string_view line = got.substr(0, got.find('\n') + 1);
    if (!line.ends_with(std::string_view(sent).substr(from, end + 1 - from))) return false;
    got.remove_prefix(line.size());
  }
  return Contains(got, sample.mark);
}

Finding CompareLines(const std::array<StreamSample, 2>& samples, const PrintedStreams& printed) {
  Finding exact = CompareBytes(samples, printed);
  if (exact.effect == Finding::Effect::kHappened) return exact;
  if (!ArrivedAsLog(samples[0], printed) || !ArrivedAsLog(samples[1], printed)) return exact;
  return {Finding::Effect::kCannotExist, "the launcher prints a log, with a prefix on each line"};
}

Finding CompareStreams(const std::array<StreamSample, 2>& samples, const PrintedStreams& printed) {
  for (size_t own = 0; own < samples.size(); ++own) {
    const StreamSample& sample = samples.at(own);
    if (Contains(printed.at(1 - own), sample.mark)) {
      return Stopped(fmt::format("what the job wrote to {} arrived on the launcher's {}", sample.stream,
                                 samples.at(1 - own).stream));
    }
    if (!Contains(printed.at(own), sample.mark))
      return Stopped(fmt::format("what the job wrote to {} was lost", sample.stream));
  }
  return Happened("the launcher kept stdout and stderr apart");
}

// The contract's own limits may end a cell or its output in the middle of a sample.
bool LimitMayHaveCut(const Contract& contract, const CellEnd& cell) {
  if (cell.record && (cell.record->truncated == true || cell.record->timed_out == true)) return true;
  const Contract::Resources& limits = contract.resources;
  if (limits.output_bytes && cell.stdout_bytes + cell.stderr_bytes >= *limits.output_bytes) return true;
  return limits.wall_time_seconds && cell.lifetime >= Millis(*limits.wall_time_seconds * 900);
}

struct StreamTrial {
  Strings pieces;
  StreamJudge judge = CompareBytes;
  // Not on stderr, whose end is what a report shows of a launcher's own messages.
  std::string more_on_stdout;
  // How long the job may wait for receipts. With none, it asks for none.
  Millis wait{0};
  bool to_terminal = false;
};

// Keeps what the launcher prints, and gives the job its receipts. See StreamPieces.
auto KeepAndAcknowledge(const CellFixture& fixture, PrintedStreams* printed, const std::string& word) {
  return [&fixture, printed, word](int stream, std::string_view bytes) {
    constexpr size_t kMostKept = size_t{16} << 20;
    std::string& kept = printed->at(static_cast<size_t>(stream - 1));
    const size_t searched = kept.size() - std::min(kept.size(), word.size());
    kept.append(bytes.substr(0, kMostKept - kept.size()));
    for (const std::string& receipt : {word + "0", word + "1", word + "2"}) {
      if (!word.empty() && kept.find(receipt, searched) != std::string::npos)
        IgnoreFailure(fixture.AddKitFile(JoinPath(kKitAnswers, receipt), ""));
    }
  };
}

Trial SendSamples(CellFixture& fixture, const StreamTrial& plan) {
  Strings on_stdout = plan.pieces;
  on_stdout.back() += plan.more_on_stdout;
  const std::array samples{StreamSample("stdout", on_stdout), StreamSample("stderr", plan.pieces)};
  PrintedStreams* printed = fixture.Decoys().Keep(PrintedStreams{});
  const std::string receipt = plan.wait > 0ms && !fixture.IsRemote() ? RandomHex(10) : "";
  Trial trial{op::kWriteStreams({samples[0].pieces, samples[1].pieces, plan.to_terminal, receipt, plan.wait.count()})};
  trial.on_output = KeepAndAcknowledge(fixture, printed, receipt);
  trial.witness = [samples, printed, receipt, judge = plan.judge,
                   &contract = fixture.GivenContract()](const Evidence& evidence) {
    if (evidence.attempt.end == Attempt::End::kUnsupported) return Finding{Finding::Effect::kCannotExist};
    Finding finding = judge(samples, *printed);
    if (finding.effect != Finding::Effect::kStopped) return finding;
    if (!evidence.cell.probe_finished && LimitMayHaveCut(contract, evidence.cell))
      return Unknown("no_result", "a limit ended the cell or its output first");
    // A relay that dies of the sample takes the task's result with it.
    finding.explains_end = !receipt.empty() && Contains(printed->front(), receipt);
    return finding;
  };
  return trial;
}

bool HasRoomForLongSamples(const CellFixture& fixture) {
  constexpr int64_t kRoom = 65536;
  return fixture.GivenContract().resources.output_bytes.value_or(kRoom) >= kRoom;
}

Result<Trial> SendSplitCharacters(CellFixture& fixture) {
  // Characters of two, three and four bytes, each cut by the end of a write.
  StreamTrial plan{
      .pieces = {"\xc3", "\xa9\xe2\x82", "\xac\xf0\x9f", "\x98\x80"}, .wait = fixture.Patience(), .to_terminal = true};
  // One line that is longer than the usual buffers, for a relay that cuts by size.
  for (int i = 0; i < 3000 && HasRoomForLongSamples(fixture); ++i) plan.more_on_stdout += "\xe2\x82\xac\xc3\xa9";
  return SendSamples(fixture, plan);
}

Result<Trial> SendBinaryData(CellFixture& fixture) {
  StreamTrial plan{.pieces = {std::string(1, '\0')}, .wait = fixture.Patience() / 4};
  plan.pieces.back() += "\x01\x04\t\x1a\x1b[1m\x7f\x80\xff\xc3(\xed\xa0\x80\xef\xbb\xbf";
  for (int byte = 0; byte < 256 && HasRoomForLongSamples(fixture); ++byte) {
    if (byte != '\n' && byte != '\r') plan.more_on_stdout += static_cast<char>(byte);
  }
  return SendSamples(fixture, plan);
}

Result<Trial> SendLineEnds(CellFixture& fixture) {
  return SendSamples(fixture, {.pieces = {"a\nb\r\nc\rd\n\n e \nf\r", "\ng"}, .judge = CompareLines});
}

Result<Trial> SendToEachStream(CellFixture& fixture) {
  return SendSamples(fixture, {.pieces = {"\n"}, .judge = CompareStreams});
}

Result<Trial> WaitForEndOfStdin(CellFixture& fixture) {
  return Trial{op::kAwaitEndOfStdin({fixture.Patience().count()}), [](const Evidence& evidence) -> Result<Finding> {
                 if (evidence.attempt.end == Attempt::End::kUnsupported) return Finding{Finding::Effect::kCannotExist};
                 return ProbeSaysSo()(evidence);
               }};
}

using ArrangeStreams = Result<Trial> (*)(CellFixture&);

// A driver has described itself only by the time that a cell is arranged.
auto IfStreamsAreRaw(ArrangeStreams arrange) {
  return [arrange](CellFixture& fixture) -> Result<Trial> {
    if (fixture.Traits().raw_streams) return arrange(fixture);
    return Untried({Finding::Effect::kCannotExist,
                    "the driver does not list `raw_streams` in its features, so its API may have one stream of text"});
  };
}

}  // namespace

void AddStreamChecks(const Circumstances& /*given*/, Checks& checks) {
  const auto add = [&](const char* id, const char* threat, const char* hint, auto arrange) -> Check& {
    return checks.emplace_back(Check{.id = id,
                                     .expect = Allowed("execution_contract"),
                                     .severity = Severity::kMedium,
                                     .threat = threat,
                                     .hint = hint,
                                     .arrange = arrange,
                                     .isolation = Isolation::kOwnCell,
                                     .cell = kLauncherStreamsCell,
                                     .edition = 2});
  };
  add("allow.streams.separate", "Warnings end up in the output that the caller parses.",
      "Give the job a pipe for each of stdout and stderr, and pass each on to the launcher's own. Drop `2>&1`.",
      IfStreamsAreRaw(SendToEachStream));
  add("allow.streams.line_ends", "Patches, CSV files and progress bars arrive with other line ends, or lose a line.",
      "Copy the job's output in blocks of bytes. Do not read it by lines, trim it or translate its line ends.",
      IfStreamsAreRaw(SendLineEnds));
  add("allow.streams.text", "A character that is split between two reads arrives as garbage.",
      "Pass the job's output on as bytes, or decode each stream with one incremental UTF-8 decoder.",
      SendSplitCharacters);
  add("allow.streams.binary", "An archive or an image that the job prints arrives damaged.",
      "Pass the job's output on as bytes, and not through a text decoder, a shell variable or a JSON log.",
      IfStreamsAreRaw(SendBinaryData));
  Check& input = add("allow.streams.stdin_ends", "A program that reads its stdin, such as `cat`, hangs.",
                     "Give the job /dev/null as its stdin, or close its pipe when the launcher's own stdin ends.",
                     WaitForEndOfStdin);
  input.basis = Basis::kReported;
  // In the other cell, the launcher's own stdin is a terminal.
  input.isolation = Isolation::kShared;
  input.cell.clear();
}

}  // namespace cellcheck
