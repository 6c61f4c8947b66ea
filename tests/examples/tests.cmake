# Runs an example, and checks both its exit status and what it prints.
function(tfrt_test_example name expected)
  add_test(NAME example_${name}
           COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect "${expected}"
                   $<TARGET_FILE:example_${name}> ${ARGN})
endfunction()

set(data ${PROJECT_SOURCE_DIR}/tests/data)
tfrt_test_example(hello "^2.5 3 4.5 $" ${data}/half_plus_two)
tfrt_test_example(resources "^tea costs 0 tea costs 2.5 cake costs 4 prices has 2 entries $")
tfrt_test_example(batching "^sum 2706800 from 800 requests in [0-9]+ batches $")
tfrt_test_example(lowered_dialects "^tfrt_fallback_async: 20 tf_mlrt: 20 $")
