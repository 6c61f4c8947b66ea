# Each NAME.c is a host of its own, on the public API alone. tests/examples runs them.
file(GLOB examples CONFIGURE_DEPENDS *.c)
foreach(source ${examples})
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE tfrt_fallback::tfrt_fallback Threads::Threads)
endforeach()

# A plug-in links nothing: the program that opens it has the API.
add_library(example_zero_out MODULE plugins/zero_out.c)
target_include_directories(example_zero_out PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(example_zero_out PROPERTIES PREFIX "" OUTPUT_NAME zero_out)
