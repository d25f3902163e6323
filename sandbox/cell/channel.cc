#include "sandbox/cell/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <memory>

namespace cellcheck {
namespace {

struct Envelope {
  Envelope(char* text, size_t size) : body{text, size} {
    header.msg_iov = &body;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

Result<std::pair<Fd, Fd>> MakeChannel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return FailErrno("making a channel");
  return std::pair{Fd(ends[0]), Fd(ends[1])};
}

Status SendOnChannel(int channel, const Record& record, int descriptor) {
  std::string text = EncodeRecord(record);
  if (descriptor < 0) return WriteAll(channel, text);
  Envelope envelope(text.data(), text.size());
  const cmsghdr rights{CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(envelope.control.data(), &rights, sizeof rights);
  std::memcpy(envelope.control.data() + CMSG_LEN(0), &descriptor, sizeof descriptor);
  return sendmsg(channel, &envelope.header, MSG_NOSIGNAL) >= 0 ? Status{} : FailErrno("passing a descriptor");
}

std::optional<ChannelMessage> ReceiveOnChannel(int channel) {
  constexpr size_t kLongestMessage = size_t{64} << 10;
  // Most are short, and filling the rest with zeros would touch its pages.
  const auto text = std::make_unique_for_overwrite<char[]>(kLongestMessage);
  Envelope envelope(text.get(), kLongestMessage);
  ssize_t size = 0;
  // When the other side goes with a message unread, the reset is reported once, before what it had sent.
  do {
    size = recvmsg(channel, &envelope.header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) return std::nullopt;
  int descriptor = -1;
  if (envelope.header.msg_controllen > 0) {
    std::memcpy(&descriptor, envelope.control.data() + CMSG_LEN(0), sizeof descriptor);
  }
  return ChannelMessage{DecodeRecord({text.get(), static_cast<size_t>(size)}).value_or(Record()), Fd(descriptor)};
}

}  // namespace cellcheck
