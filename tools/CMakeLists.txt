# The tfrt-fallback program, which sees the public API alone.
pkg_check_modules(TFRT_JSON REQUIRED IMPORTED_TARGET json-c)

file(GLOB tool_sources CONFIGURE_DEPENDS *.c)
add_executable(tfrt-fallback ${tool_sources})
target_compile_options(tfrt-fallback PRIVATE $<$<BOOL:${TFRT_WERROR}>:-Werror>)
target_link_libraries(tfrt-fallback PRIVATE
  tfrt_fallback::static tfrt_fallback::jemalloc PkgConfig::TFRT_JSON ${TFRT_UNISTRING}
  Threads::Threads m)
# Plug-ins find the whole API in the program itself.
target_link_options(tfrt-fallback PRIVATE LINKER:--export-dynamic-symbol=tfrt_*
  LINKER:--whole-archive,$<TARGET_FILE:tfrt_fallback_static>,--no-whole-archive)
set_target_properties(tfrt-fallback PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
