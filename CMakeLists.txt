cmake_minimum_required(VERSION 3.21)
project(tfrt_fallback VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A small, fast runtime for TensorFlow programs")

option(TFRT_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TFRT_BUILD_BENCHMARKS "Build the benchmarks, which need oneTBB" OFF)
option(TFRT_WERROR "Treat compiler warnings as errors" OFF)
option(TFRT_CHAOS "For tests: yield at random before the atomic steps of the executor" OFF)
set(TFRT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

add_subdirectory(tools)
add_subdirectory(compat)
if(TFRT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(TFRT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
