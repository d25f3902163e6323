cellcheck_library(cellcheck_views cellcheck_causes dependency::pugixml)

cellcheck_embed(${CMAKE_CURRENT_SOURCE_DIR}/html/page.cc CELLCHECK_PAGE_STYLE ${CMAKE_CURRENT_SOURCE_DIR}/html/page.css)
cellcheck_embed(${CMAKE_CURRENT_SOURCE_DIR}/html/page.cc CELLCHECK_PAGE_SCRIPT ${CMAKE_CURRENT_SOURCE_DIR}/html/page.js)
