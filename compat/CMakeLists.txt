# A drop-in libtensorflow.so.2. It holds its own copy of the library, and sees the public API alone.
include(GNUInstallDirs)
set(here ${CMAKE_CURRENT_BINARY_DIR})

add_custom_command(
  OUTPUT ${here}/messages.pb-c.c ${here}/messages.pb-c.h
  COMMAND ${TFRT_PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --c_out=${here} messages.proto
  DEPENDS messages.proto)
file(GLOB compat_sources CONFIGURE_DEPENDS *.c)
add_library(tfrt_compat SHARED ${compat_sources} ${here}/messages.pb-c.c)
target_include_directories(tfrt_compat SYSTEM PRIVATE ${here})
target_compile_options(tfrt_compat PRIVATE
  -fno-semantic-interposition $<$<BOOL:${TFRT_WERROR}>:-Werror>)
target_link_libraries(tfrt_compat PRIVATE tfrt_fallback::static ${TFRT_LINK_LIBRARIES})
# Its calls to its own functions must never reach the real library. Its threads outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tfrt_compat PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(tfrt_compat PROPERTIES
  OUTPUT_NAME tensorflow SOVERSION 2 LINK_DEPENDS ${exports})

# Satisfies -ltensorflow_framework, yet leaves no need for libtensorflow_framework.so.2 in the
# program: a stand-in of that name would keep the real library from opening.
file(CREATE_LINK libtensorflow.so.2 ${here}/libtensorflow_framework.so SYMBOLIC)
configure_file(tensorflow.pc pkgconfig/tensorflow.pc COPYONLY)

if(TFRT_INSTALL)
  set(destination ${CMAKE_INSTALL_LIBDIR}/tfrt_fallback/compat)
  install(TARGETS tfrt_compat LIBRARY DESTINATION ${destination})
  install(FILES ${here}/libtensorflow_framework.so DESTINATION ${destination})
  install(FILES tensorflow.pc DESTINATION ${destination}/pkgconfig)
endif()
