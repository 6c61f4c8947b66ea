# The libraries that the library links, and jemalloc, which only programs link.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(TFRT_DEPENDENCIES REQUIRED IMPORTED_TARGET ck libprotobuf-c libpcre2-8)
find_library(TFRT_UNISTRING unistring REQUIRED)
find_program(TFRT_PROTOC protoc-c REQUIRED)
set(TFRT_LINK_LIBRARIES
    PkgConfig::TFRT_DEPENDENCIES ${TFRT_UNISTRING} Threads::Threads ${CMAKE_DL_LIBS} m)

# The library refers to jemalloc weakly, since a library that links it cannot be opened with dlopen.
# A program opts in with this target. The archive, unlike the shared object, needs no C++ runtime.
# Sanitizers bring an allocator of their own.
add_library(tfrt_fallback_jemalloc INTERFACE)
add_library(tfrt_fallback::jemalloc ALIAS tfrt_fallback_jemalloc)
if(NOT TFRT_SANITIZE)
  find_library(TFRT_JEMALLOC libjemalloc_pic.a REQUIRED)
  target_link_options(tfrt_fallback_jemalloc INTERFACE LINKER:-u,mallocx)
  target_link_libraries(tfrt_fallback_jemalloc INTERFACE ${TFRT_JEMALLOC} Threads::Threads m)
endif()
