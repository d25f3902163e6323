# Only the parsers are built for fuzzing, not the whole program.
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/*.cc)
foreach(source sandbox/egress/socks.cc adapters/wrap/run_line.cc suites/engine/transcript.cc
        adapters/wrap/run_mounts.cc adapters/image/archive_reader.cc adapters/image/unpack.cc
        fixtures/world/authority.cc fixtures/world/conversation.cc fixtures/world/resolver.cc fixtures/world/responder.cc
        fixtures/world/traffic_log.cc fixtures/world/witness/control_api.cc fixtures/world/witness/protocol.cc
        fixtures/world/witness/public_site.cc)
  list(APPEND parsers ${PROJECT_SOURCE_DIR}/${source})
endforeach()
add_library(cellcheck_parsers STATIC ${parsers})
target_link_libraries(cellcheck_parsers PUBLIC cellcheck_host dependency::fmt dependency::beast dependency::openssl
                      dependency::archive dependency::ldns dependency::yaml Threads::Threads)
target_compile_options(cellcheck_parsers PUBLIC -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(cellcheck_parsers PUBLIC -fsanitize=fuzzer,address,undefined)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cellcheck_parsers)
  add_dependencies(fuzzers ${name})
endforeach()
