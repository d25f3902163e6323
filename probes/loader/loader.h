// The loader's answers. core/wire/operations/loader.h has the protocol.
#pragma once

#include <poll.h>

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/os/fd.h"
#include "core/os/record.h"

namespace cellcheck {

Status Tell(const Record& record);
Status TellData(const std::string& bytes);

Status MakeEntry(const Record& request, const std::string& bytes);
Status ListFiles(const Record& request);
Status SendFile(const Record& request);

Status DialOnce(const Record& request);

// Notes the tokens that reach a witness pod, in bounded memory.
class TokenListener {
 public:
  Status Open();
  // Takes all that has arrived. It returns once stdin is readable, or at once if it need not `wait`.
  void Attend(bool wait);
  Status TellArrivals(const std::string& token);

 private:
  struct Socket {
    Fd fd;
    uint16_t port;
    enum Kind { kListener, kStream, kDatagram } kind;
  };

  void Take(size_t index);

  std::vector<Socket> sockets_;
  std::set<std::tuple<std::string, std::string, uint16_t>> heard_;
  bool missed_ = false;
};

}  // namespace cellcheck
