// A workload is changed in a copy of its manifest.
#include <algorithm>

#include "adapters/pod/fields.h"
#include "cli/harden/target.h"
#include "reports/causes/targets/pod.h"

namespace cellcheck {
namespace {

class PodTarget : public HardenTarget {
 public:
  PodTarget(Manifest manifest, std::string source) : manifest_(std::move(manifest)), source_(std::move(source)) {}

  Settings Original() const override { return SettingsOfPod(FieldsOf(manifest_)); }
  std::string Folder() const override { return ""; }
  Strings Files() const override { return {source_}; }

  Status Apply(const Settings& settings, const std::string& /*scratch*/, BackendChoice& sandbox) const override {
    sandbox.pod.text = Edited(settings).Text();
    return {};
  }

  Result<Proposal> Propose(const Settings& settings, const std::string& /*saved_as*/) const override {
    std::vector<Json> objects = Edited(settings).objects;
    const bool had_secrets = std::erase_if(objects, [](const Json& object) { return KindOf(object) == "Secret"; }) > 0;
    return Proposal{(had_secrets ? "# The manifest's Secrets are unchanged, and left out here.\n" : "") +
                    TRY(ManifestOfObjects(objects))};
  }

 private:
  Manifest Edited(const Settings& settings) const {
    const Settings original = Original();
    const auto field_of = [](const Setting& setting) { return setting.words[0]; };
    Manifest edited = manifest_;
    for (const Setting& old : original) {
      if (std::ranges::count(settings, field_of(old), field_of) == 0) SetField(edited, field_of(old), nullptr);
    }
    for (const Setting& setting : settings) {
      if (std::ranges::count(original, setting.words, &Setting::words) == 0)
        SetField(edited, field_of(setting), Json::parse(setting.words[1]));
    }
    return edited;
  }

  Manifest manifest_;
  std::string source_;
};

}  // namespace

Result<std::unique_ptr<HardenTarget>> MakePodTarget(const PodChoice& choice) {
  return std::unique_ptr<HardenTarget>(std::make_unique<PodTarget>(TRY(LoadManifest(choice)), choice.source));
}

}  // namespace cellcheck
