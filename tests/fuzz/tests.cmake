# The fuzzers' targets. Two of them are the tool's own parsers.
set(fuzzed_tool_sources base64 batching json_document json_tensor npy number request
    request_json tensor_builder tool)
list(TRANSFORM fuzzed_tool_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/tools/\\0.c")
pkg_check_modules(TFRT_JSON REQUIRED IMPORTED_TARGET json-c)

add_library(tfrt_fuzz_targets STATIC fuzz/checkpoint_target.c fuzz/data_targets.c fuzz/draw.c
  fuzz/kernel_target.c fuzz/model_targets.c fuzz/session.c fuzz/support.c ${fuzzed_tool_sources})
target_include_directories(tfrt_fuzz_targets PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(tfrt_fuzz_targets PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_compile_options(tfrt_fuzz_targets PRIVATE -Og)
target_link_libraries(tfrt_fuzz_targets PUBLIC tfrt_fallback_static tfrt_internal PkgConfig::TFRT_JSON)
target_link_libraries(fuzz_replay_test PRIVATE tfrt_fuzz_targets)

# Without libFuzzer it is only compiled, so that it is linted and does not rot.
add_library(tfrt_fuzzer_entry OBJECT fuzz/fuzzer.c fuzz/mutate.c fuzz/watchdog.c)
target_link_libraries(tfrt_fuzzer_entry PUBLIC tfrt_fuzz_targets)
if(TFRT_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE tfrt_fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=tfrt_call_and_wait
    LINKER:--undefined=LLVMFuzzerCustomMutator LINKER:--undefined=LLVMFuzzerInitialize)
  # Sanitizers would only slow the mutations down.
  target_compile_options(tfrt_fuzzer_entry PRIVATE -O2 -fno-sanitize=all)
endif()
