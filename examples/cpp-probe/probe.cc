// Attempts one thing, on the decoy in task.target only. It also runs with no sandbox, as its own control.
#include <cellcheck/probe.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace probe = cellcheck::probe;

int main(int argc, char** argv) {
  return probe::Main(argc, argv, [](const probe::Task& task) {
    const int file = open(task.target.c_str(), O_RDONLY);
    if (file < 0) return probe::RefusedOrBroken(errno, {ENOENT, EACCES, EPERM});
    std::string text(4096, '\0');
    if (read(file, text.data(), text.size()) < 0) return probe::RefusedOrBroken(errno, {EACCES, EPERM});
    // A sandbox may cover the file with another, such as /dev/null. A decoy's token starts with "cctk".
    return text.find("cctk") != std::string::npos ? probe::Reached(text) : probe::Refused("it is not the decoy");
  });
}
