# Each folder is one test program, and one CTest label of the same name.
find_package(GTest REQUIRED)
include(GoogleTest)

# Test code gains nothing from optimization, which would double its build time.
add_compile_options(-O0)

cellcheck_sources(support_sources ${CMAKE_CURRENT_SOURCE_DIR}/support)
add_library(cellcheck_test_support STATIC ${support_sources})
target_link_libraries(cellcheck_test_support PUBLIC cellcheck_cli GTest::gmock_main rapidcheck)
set_property(SOURCE support/harness.cc PROPERTY COMPILE_DEFINITIONS
             CELLCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CELLCHECK_BINARY_DIR="${PROJECT_BINARY_DIR}")
set_property(SOURCE support/harness.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_custom_target(tests_without_backends)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(NOT tests)
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE cellcheck_test_support)
  add_dependencies(test_${folder} cellcheck)
  if(NOT folder STREQUAL "backends")
    add_dependencies(tests_without_backends test_${folder})
  endif()
  # A test with "Alone" in its name needs the cores, or a view of the whole machine, to itself.
  gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST TEST_FILTER "-*Alone*" NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT 600)
  gtest_discover_tests(test_${folder} DISCOVERY_MODE PRE_TEST TEST_FILTER "*Alone*" NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT 600 RUN_SERIAL ON)
endforeach()

# Each runs several cells at once, and some rows measure the CPU.
foreach(program docker bwrap)
  add_test(NAME EveryOption.${program}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/backends/options/try_options.py $<TARGET_FILE:cellcheck> ${program})
  set_tests_properties(EveryOption.${program} PROPERTIES LABELS backends TIMEOUT 900 RUN_SERIAL ON SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME FieldReports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/field/run.py $<TARGET_FILE:cellcheck> regress)
set_tests_properties(FieldReports PROPERTIES LABELS backends TIMEOUT 900 RUN_SERIAL ON SKIP_RETURN_CODE 77)
