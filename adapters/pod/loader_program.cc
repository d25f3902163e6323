#include "adapters/pod/loader_link.h"
#include "core/os/embed.h"

namespace cellcheck {

CELLCHECK_EMBED(LoaderProgram, CELLCHECK_LOADER_FILE)

}  // namespace cellcheck
