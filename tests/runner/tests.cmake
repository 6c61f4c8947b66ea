# Runs test programs in TFRT's dialects; .ci/upstream_checks.py uses it too.
file(GLOB runner_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(program_runner ${runner_sources})
target_compile_options(program_runner PRIVATE -Og)
target_link_libraries(program_runner PRIVATE tfrt_fallback_static tfrt_internal)

add_test(NAME runner_prints_what_programs_do
         COMMAND program_runner --workers 2 ${CMAKE_CURRENT_LIST_DIR}/sample.mlir)
set_tests_properties(runner_prints_what_programs_do PROPERTIES PASS_REGULAR_EXPRESSION
  "'blocks':\nint32 = 3\nint32 = 7\nint32 = 7\nint32 = 9\n.*'later' returned 12,!tfrt.chain value\n")
