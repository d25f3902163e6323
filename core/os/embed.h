#pragma once

#include <string_view>

// Defines `std::string_view function()`, the bytes of the file at `path`. See cellcheck_embed in cmake/targets.cmake.
// clang-format off
#define CELLCHECK_EMBED(function, path)                                                                  \
  asm(".pushsection .rodata\n" #function "_first:\n.incbin \"" path "\"\n" #function "_end:\n.popsection"); \
  extern "C" const char function##_first[], function##_end[];                                            \
  std::string_view function() { return {function##_first, static_cast<size_t>(function##_end - function##_first)}; }
// clang-format on
