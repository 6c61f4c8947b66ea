# The Python package's extension, with the library inside. setup.py builds it through this file.
if(NOT TFRT_PYTHON_HEADERS)
  # The stable ABI suits any interpreter, and the first one on the PATH may have no headers.
  pkg_check_modules(python QUIET python3>=3.11)
  set(TFRT_PYTHON_HEADERS ${python_INCLUDE_DIRS})
endif()
if(NOT TFRT_PYTHON_HEADERS)
  return()
endif()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(tfrt_python MODULE ${native_sources})
target_include_directories(tfrt_python SYSTEM PRIVATE ${TFRT_PYTHON_HEADERS})
target_compile_options(tfrt_python PRIVATE $<$<BOOL:${TFRT_WERROR}>:-Werror>)
target_link_libraries(tfrt_python PRIVATE tfrt_fallback::static Threads::Threads)
# Hidden, this copy of the library cannot meet another in the same process.
target_link_options(tfrt_python PRIVATE LINKER:--exclude-libs,ALL $<$<CONFIG:Release>:-s>)
set_target_properties(tfrt_python PROPERTIES PREFIX "" OUTPUT_NAME _native.abi3)
