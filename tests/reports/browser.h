// Headless Chromium, driven over its debugging pipe, in a network namespace with no way out.
#pragma once

#include <string>

#include "tests/support/harness.h"

namespace cellcheck {

class Browser {
 public:
  Browser();

  // Returns when the page has loaded.
  void Open(const std::string& file);
  // "light" or "dark".
  void Prefer(const std::string& scheme);
  // As a printer would have the page.
  void Print();
  void Resize(int width);
  void ForbidScripts();
  // The value of a JavaScript expression, as JSON.
  std::string Evaluate(const std::string& expression);
  // With the mouse, in the middle of the first element that matches.
  void Click(const std::string& selector);
  void Type(const std::string& text);
  // "Tab" or "Enter".
  void Press(const std::string& key);

 private:
  // The parameters and the result are JSON.
  std::string Call(const std::string& method, const std::string& parameters);

  Scratch profile_;
  Fd commands_;
  Fd replies_;
  Child process_;
  std::string unread_;
  std::string session_;
  int calls_ = 0;
};

}  // namespace cellcheck
