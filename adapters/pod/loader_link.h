// The harness's side of the loader in one container, over one `kubectl exec`.
#pragma once

#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "adapters/pod/kubectl.h"
#include "core/os/record.h"

namespace cellcheck {

inline constexpr const char* kLoaderFolder = "/cellcheck-loader";
inline constexpr const char* kLoaderPath = "/cellcheck-loader/loader";
inline constexpr const char* kLoaderContainer = "cellcheck-loader";

std::string_view LoaderProgram();

// Safe to use from several threads. It never connects again, so whatever answers has been there all along.
class LoaderLink {
 public:
  struct Answer {
    std::vector<Record> records;
    std::string data;
  };

  static Result<std::unique_ptr<LoaderLink>> Open(const Kubectl& kubectl, const std::string& pod);

  // core/wire/operations/loader.h has the requests.
  Result<Answer> Ask(Record request, std::string_view bytes = {});

 private:
  Status Send(std::string_view bytes, Deadline deadline) const;
  Status Receive(Deadline deadline);
  Result<Answer> Converse(const Record& request, std::string_view bytes);

  std::mutex mutex_;
  Fd channel_;
  Fd complaints_;
  Child kubectl_;
  std::string pending_;
  Status intact_;
};

}  // namespace cellcheck
