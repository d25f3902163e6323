// A `docker run` or `podman run` command line, taken apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/result.h"
#include "core/os/text.h"

namespace cellcheck {

struct RunOption {
  // The long name without its dashes: "volume" for `-v`, and "network" for `--net`.
  std::string name;
  // "true" for a switch that stands alone.
  std::string value;
  // As it was written. Each letter of `-it` is an option of its own.
  Strings words;

  // For a switch: `--read-only=false` is off.
  bool IsOn() const;
};

struct RunLine {
  // All before `run` or `container run`: the client, its global options, and a prefix such as `sudo`.
  Strings engine;
  // "docker" or "podman".
  std::string product;
  std::vector<RunOption> options;
  std::string image;
  Strings command;

  Strings Values(std::string_view name) const;
  // The last one counts, as it does for the client.
  std::optional<std::string> Value(std::string_view name) const;
  bool IsOn(std::string_view name) const;
  Strings Words(const char* verb = "run") const;
};

// `words` are already split, as by a shell. The verb `create` has the options of `run`. After `exec`, the image is a
// container's name.
Result<RunLine> ParseRunLine(const Strings& words, const char* verb = "run");

// The words in front of a verb, as in RunLine::engine.
struct EngineClient {
  // Such as {"sudo", "-E"}.
  Strings prefix;
  std::string program;
  std::string product;
  std::vector<RunOption> options;
  // The verb without `container`, and all after it.
  Strings rest;

  Strings Words() const;
};

// Empty if no word is `docker` or `podman`.
std::optional<EngineClient> ParseEngineClient(const Strings& words);

// What a `--volume`, `--mount` or `--tmpfs` option mounts.
struct RunMount {
  // "bind", "volume", "tmpfs", or another type of `--mount`.
  std::string type;
  // A path as written, which may be relative, or a volume's name. Empty for a tmpfs and an anonymous volume.
  std::string source;
  std::string target;
  // Also for Podman's overlay mounts, whose writes never reach the source.
  bool read_only = false;
};

// Empty for any other option.
std::optional<RunMount> MountOf(const RunOption& option);
std::vector<RunMount> MountsOf(const RunLine& line);
// The same bind mount, with all its other settings, from another folder.
RunOption WithSource(const RunOption& mount, const std::string& source);
// Without the settings that make the engine relabel or chown the source: z, Z, U, relabel and chown.
RunOption WithoutRelabelling(const RunOption& mount);

RunOption MakeRunOption(const std::string& name, const std::string& value);
RunOption MakeRunSwitch(const std::string& name);
// A `--mount` option, which unlike `--volume` can hold any path. Each field is KEY or KEY=VALUE.
RunOption MakeMountOption(Strings fields);
RunOption MakeBindOption(const std::string& source, const std::string& target, bool read_only);

}  // namespace cellcheck
