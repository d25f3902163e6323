#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/os/result.h"

namespace cellcheck {

// Owns decoys of any type, and destroys the newest first. Safe to use from several threads.
class DecoyStore {
 public:
  DecoyStore() = default;
  DecoyStore(const DecoyStore&) = delete;
  DecoyStore& operator=(const DecoyStore&) = delete;
  ~DecoyStore() {
    while (!kept_.empty()) kept_.pop_back();
  }

  template <typename T, typename... Arguments>
  T* Emplace(Arguments&&... arguments) {
    const auto owned = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    const std::lock_guard lock(mutex_);
    kept_.push_back(owned);
    return owned.get();
  }

  template <typename T>
  T* Keep(T value) {
    return Emplace<T>(std::move(value));
  }

  // What `make`, which returns a Result<T>, gave the first time that this key was asked for. A key has one type.
  template <typename T, typename Make>
  Result<T*> Once(const std::string& key, Make make) {
    const std::lock_guard lock(mutex_);
    if (!made_.contains(key)) {
      Result<T> made = make();
      made_.emplace(key,
                    made.has_value() ? Result<void*>(Keep(std::move(*made))) : Result<void*>(Failure(made.error())));
    }
    return static_cast<T*>(TRY(made_.at(key)));
  }

 private:
  std::recursive_mutex mutex_;
  std::vector<std::shared_ptr<void>> kept_;
  std::map<std::string, Result<void*>> made_;
};

}  // namespace cellcheck
