# Settings and helpers that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Designated initializers leave defaults out on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
# GCC 12 misreads std::string's own code when it inlines it (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

# What all code outside the cell gets. The probe is static, so it cannot have sanitizers.
add_library(cellcheck_host INTERFACE)
target_include_directories(cellcheck_host INTERFACE ${PROJECT_SOURCE_DIR})
if(CELLCHECK_SANITIZE)
  target_compile_options(cellcheck_host INTERFACE -fsanitize=${CELLCHECK_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(cellcheck_host INTERFACE -fsanitize=${CELLCHECK_SANITIZE})
endif()

function(cellcheck_sources variable folder)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*.cc)
  # A subfolder with a CMakeLists.txt is a target of its own.
  file(GLOB inner_lists ${folder}/*/CMakeLists.txt)
  foreach(inner_list IN LISTS inner_lists)
    cmake_path(GET inner_list PARENT_PATH inner)
    file(GLOB_RECURSE theirs ${inner}/*.cc)
    list(REMOVE_ITEM found ${theirs})
  endforeach()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# A static library of every source below the current folder, linked to the given libraries.
function(cellcheck_library name)
  cellcheck_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC cellcheck_host ${ARGN})
endfunction()

# Builds a file into a target. The source sees its path as the string macro `macro`, for CELLCHECK_EMBED.
function(cellcheck_embed source macro file)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${file}")
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${file})
  set_property(SOURCE ${source} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
