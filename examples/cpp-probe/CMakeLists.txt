cmake_minimum_required(VERSION 3.16)
project(probe CXX)

find_package(cellcheck REQUIRED)
add_executable(probe probe.cc)
target_link_libraries(probe PRIVATE cellcheck::probe)
