# Each NAME.c is a host of its own, on the public API alone. tests/examples runs them.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE tfrt_fallback::tfrt_fallback Threads::Threads)
endforeach()
