#include "adapters/image/stores.h"
#include "adapters/like/container.h"
#include "cli/importers/kinds.h"
#include "cli/importers/sources.h"

namespace cellcheck {

Result<DerivedContract> DeriveFromContainer(const std::string& container) {
  const InspectedContainer inspected = TRY(FindContainer(container));
  const Deployment deployment = DescribeContainer(inspected, "").deployment;
  RunLine line = deployment.line;
  // The engine shows its defaults as settings too.
  const Strings defaults{"cgroupns=host",  "ipc=shareable",     "network=default",  "network=bridge",
                         "network=podman", "shm-size=67108864", "shm-size=65536000"};
  std::erase_if(line.options, [&](const RunOption& option) {
    const bool is_default_swap =
        option.name == "memory-swap" &&
        ParseInteger(option.value) == 2 * ParseInteger(deployment.line.Value("memory").value_or("")).value_or(0);
    return is_default_swap || option.name == "env-file" || option.name == "env" ||
           Has(defaults, option.name + "=" + option.value);
  });
  for (const std::string& network : deployment.more_networks) line.options.push_back(MakeRunOption("network", network));
  for (const auto& variable : JsonAt(inspected.facts, "/Config/Env"))
    line.options.push_back(MakeRunOption("env", JsonText(variable)));
  // Cells run the image by its id, which is no pin that the user chose.
  line.image = JsonText(inspected.facts, "/Config/Image");
  if (line.image.empty() || line.image.starts_with("sha256:")) line.image = "IMAGE";
  return DerivedContract{TRY(DraftFromRunLine(line.Words())), {.like = container}};
}

}  // namespace cellcheck
