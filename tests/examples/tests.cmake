# Runs an example, and checks both its exit status and what it prints.
function(tfrt_test_example name expected)
  add_test(NAME example_${name}
           COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect "${expected}"
                   ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:example_${name}> ${ARGN})
endfunction()

set(data ${PROJECT_SOURCE_DIR}/tests/data)
tfrt_test_example(hello "^2.5 3 4.5 $" ${data}/half_plus_two)
tfrt_test_example(event_loop "^(1 gives 2.5 |2 gives 3 |5 gives 4.5 ){3}$" ${data}/half_plus_two)
tfrt_test_example(swap_versions "^20 versions, 0 of [0-9]+ requests lost $" ${data}/half_plus_two)
tfrt_test_example(resources "^tea costs 0 tea costs 2.5 cake costs 4 prices has 2 entries $")
tfrt_test_example(batching "^sum 2706800 from 800 requests in [0-9]+ batches $")
tfrt_test_example(lowered_dialects "^tfrt_fallback_async: 20 tf_mlrt: 20 $")
tfrt_test_example(async_lookup "^total 6.5 $")

set(zero_out ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tfrt-fallback>
    run ${PROJECT_SOURCE_DIR}/examples/plugins/zero_out.mlir --input x=[5,6,7] --plugin)
add_test(NAME example_zero_out COMMAND ${CMAKE_CURRENT_LIST_DIR}/expect "\\[0, ?6, ?0\\]"
         ${zero_out} $<TARGET_FILE:example_zero_out>)
add_test(NAME example_not_a_plugin COMMAND ${zero_out} $<TARGET_FILE:tfrt_fallback>)
set_tests_properties(example_not_a_plugin PROPERTIES
  PASS_REGULAR_EXPRESSION "--plugin .*does not define tfrt_plugin_register")

# The README's host, as it stands there.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
string(REGEX REPLACE ".*```c\n([^`]*)```.*" "\\1" readme_host "${readme}")
file(CONFIGURE OUTPUT readme_host.c CONTENT "@readme_host@" @ONLY)
add_executable(example_readme ${CMAKE_CURRENT_BINARY_DIR}/readme_host.c)
target_link_libraries(example_readme PRIVATE tfrt_fallback::tfrt_fallback)
tfrt_test_example(readme "^2.5 $")
set_tests_properties(example_readme PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
