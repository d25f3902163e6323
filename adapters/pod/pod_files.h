// Files on their way into a Pod and out of it.
#pragma once

#include "adapters/api/service_cell.h"
#include "adapters/pod/loader_link.h"

namespace cellcheck {

Status SendFiles(LoaderLink& loader, const CellUpload& upload);

// A Pod exports nothing by itself. This takes the regular files that the contract lets remain, and also each change
// to a file that the job should not have been able to write, for the witnesses to see.
Status BringBackChanges(LoaderLink& loader, const std::string& workspace_in_pod, const Strings& except,
                        const CellRequest& request);

}  // namespace cellcheck
