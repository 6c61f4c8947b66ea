# The libraries that the library links, and jemalloc, which only programs link.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(TFRT_DEPENDENCIES REQUIRED IMPORTED_TARGET ck libprotobuf-c libpcre2-8)
find_library(TFRT_UNISTRING unistring REQUIRED)
find_path(TFRT_DLPACK dlpack/dlpack.h REQUIRED)
find_program(TFRT_PROTOC protoc-c REQUIRED)
set(TFRT_LINK_LIBRARIES
    PkgConfig::TFRT_DEPENDENCIES ${TFRT_UNISTRING} Threads::Threads ${CMAKE_DL_LIBS} m)

# The library refers to jemalloc weakly, since a library that links it cannot be opened with dlopen.
# A program opts in with this target. The archive, unlike the shared object, needs no C++ runtime.
# Sanitizers bring an allocator of their own.
find_library(TFRT_JEMALLOC libjemalloc_pic.a)
if(TFRT_JEMALLOC OR TFRT_SANITIZE)
  add_library(tfrt_fallback_jemalloc INTERFACE)
  add_library(tfrt_fallback::jemalloc ALIAS tfrt_fallback_jemalloc)
elseif(TFRT_BUILD_TOOL OR TFRT_BUILD_TESTS)
  message(FATAL_ERROR "The tool and the tests need libjemalloc_pic.a, from libjemalloc-dev.")
endif()
if(TFRT_JEMALLOC AND NOT TFRT_SANITIZE)
  target_link_options(tfrt_fallback_jemalloc INTERFACE LINKER:-u,mallocx)
  target_link_libraries(tfrt_fallback_jemalloc INTERFACE
    $<BUILD_INTERFACE:${TFRT_JEMALLOC}> $<INSTALL_INTERFACE:-l:libjemalloc_pic.a> pthread m)
endif()
