// The kinds of target whose settings cellcheck can name and change.
#pragma once

#include <string>

#include "reports/causes/remedy.h"

namespace cellcheck {

const TargetKind& DockerKind();
const TargetKind& PodmanKind();
// Its settings have the names and values of Docker's options, and their words are a field and its YAML.
const TargetKind& ComposeKind();
const TargetKind& BubblewrapKind();
const TargetKind& AgentKind();

// A kind's own rows, and then those of another that it resembles.
FixRows InFrontOf(FixRows own, const FixRows& inherited);

// Docker's options for what a report shows, where it does not hold the user's own.
Settings GuessSettings(const Situation& situation, const TargetKind& kind);

// "UID:GID" for the job, or nothing if that is the caller and the definition does not say who that is.
std::string UserForJob(const Editor& editor);

}  // namespace cellcheck
