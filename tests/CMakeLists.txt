# Each FOLDER/NAME_test.c is a Check program, and the target and test FOLDER_NAME_test.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(tfrt_test_support STATIC ${support_sources})
target_include_directories(tfrt_test_support PUBLIC .)
target_compile_definitions(tfrt_test_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Optimising a test costs more time than it saves.
target_compile_options(tfrt_test_support PUBLIC -Og)
target_link_libraries(tfrt_test_support PUBLIC
  tfrt_fallback_static tfrt_internal tfrt_fallback::jemalloc PkgConfig::CHECK)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
list(FILTER tests EXCLUDE REGEX "^support/")
foreach(source ${tests})
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tfrt_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Tests that are not Check programs register themselves in FOLDER/tests.cmake.
file(GLOB scripts CONFIGURE_DEPENDS */tests.cmake)
foreach(script ${scripts})
  include(${script})
endforeach()
