#include "reports/views/html/assets.h"

#include "core/os/embed.h"

namespace cellcheck {

CELLCHECK_EMBED(PageStyle, CELLCHECK_PAGE_STYLE)
CELLCHECK_EMBED(PageScript, CELLCHECK_PAGE_SCRIPT)

}  // namespace cellcheck
