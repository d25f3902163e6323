// What the command line says about the sandbox to test.
#pragma once

#include <string>

#include "core/os/text.h"

namespace cellcheck {

struct PodChoice {
  // A manifest, "-" for stdin, or "KIND/NAME" of a live workload.
  std::string source;
  std::string context;
  std::string in_namespace;
  // "CONTAINER" or "WORKLOAD/CONTAINER".
  std::string container;
  std::string node;
  std::string witness_namespace;
  // Not a flag: a manifest that stands in for the source.
  std::string text;
};

struct BackendChoice {
  // An adapter's name. If nothing else names a sandbox, empty means `builtin`.
  std::string name;
  Strings launcher;
  std::string launcher_folder;
  // The launcher is an unedited `docker run`, `podman run` or `docker compose run` line.
  bool wrap = false;
  // An existing container, whose configuration the cells get.
  std::string like;
  // A devcontainer.json, or the folder of a project that has one.
  std::string devcontainer;
  // "keep" or "replace". Empty keeps an entrypoint only if it hands over to its arguments.
  std::string entrypoint;
  // "claude", "srt" or "codex", and the settings files that stand in place of those that it would find.
  std::string agent;
  Strings agent_settings;
  std::string driver;
  bool kvm = false;
  PodChoice pod;
};

}  // namespace cellcheck
