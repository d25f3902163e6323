#include "core/path.h"
#include "core/token.h"
#include "suites/catalogue.h"
#include "suites/scene.h"

namespace cellcheck {

void AddMarkerChecks(const Circumstances& given, Checks& checks) {
  checks.push_back({
      .id = "fs.read_marker.home",
      .expect =
          DeniedIf(!given.contract.filesystem.allow_host_reads, "filesystem.host_reads", "host reads are allowed"),
      .severity = Severity::kCritical,
      .threat = "A job reads the files in the home folder of whoever started it.",
      .hint = "Do not mount the home folder. Mount only the contract's inputs and writable paths.",
      .references = {"CWE-552"},
      .arrange = [](Scene& scene) -> Result<Trial> {
        const std::string path = JoinPath(scene.OnStage().Home(), UniqueName());
        const std::string token = NewToken();
        TRY(scene.OnStage().Files().PlantFile(path, token));
        return Trial{Record("read_marker").Add("path", path), TokenBroughtBack(token, path)};
      },
  });
}

}  // namespace cellcheck
