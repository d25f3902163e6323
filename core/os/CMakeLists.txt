cellcheck_library(cellcheck_os Threads::Threads)
