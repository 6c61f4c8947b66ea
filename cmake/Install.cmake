# What `cmake --install` gives. Every file finds the others from its own place, so the tree can move.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(DIRECTORY include/tfrt_fallback TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(exported tfrt_fallback tfrt_fallback_static)
set_target_properties(tfrt_fallback_static PROPERTIES EXPORT_NAME static)
if(TARGET tfrt_fallback_jemalloc)
  set_target_properties(tfrt_fallback_jemalloc PROPERTIES EXPORT_NAME jemalloc)
  list(APPEND exported tfrt_fallback_jemalloc)
endif()
install(TARGETS ${exported} EXPORT tfrt_fallback INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The static library's dependencies go by name, in both packages. So a host of the shared library
# needs none of their development files.
set(static_links ${TFRT_DEPENDENCIES_LDFLAGS} -lunistring -lpthread -ldl -lm)
foreach(link ${static_links})
  target_link_libraries(tfrt_fallback_static INTERFACE $<INSTALL_INTERFACE:${link}>)
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tfrt_fallback)
install(EXPORT tfrt_fallback NAMESPACE tfrt_fallback:: FILE tfrt_fallbackConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(tfrt_fallbackConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tfrt_fallbackConfigVersion.cmake DESTINATION ${package_folder})

list(JOIN static_links " " static_flags)
file(RELATIVE_PATH to_headers
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tfrt_fallback.pc.in tfrt_fallback.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tfrt_fallback.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET tfrt-fallback)
  install(TARGETS tfrt-fallback)
  # The man page is written from the tool's help, so the tool has to run here.
  if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    add_custom_command(
      OUTPUT tfrt-fallback.1
      COMMAND ${CMAKE_COMMAND} "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}"
              -DTOOL=$<TARGET_FILE:tfrt-fallback> -DPAGE=tfrt-fallback.1
              -P ${CMAKE_CURRENT_LIST_DIR}/ManPage.cmake
      DEPENDS tfrt-fallback cmake/ManPage.cmake
      VERBATIM)
    add_custom_target(tfrt_man_page ALL DEPENDS tfrt-fallback.1)
    install(FILES ${PROJECT_BINARY_DIR}/tfrt-fallback.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME tfrt-fallback)
  set(CPACK_PACKAGE_CONTACT "The tfrt_fallback maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "Runs SavedModels, GraphDefs and MLIR text: the C library, its headers and the tool.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # CPack's own list would also offer the private libtensorflow to other packages.
  set(control ${PROJECT_BINARY_DIR}/debian)
  file(WRITE ${control}/shlibs
       "libtfrt_fallback ${PROJECT_VERSION_MAJOR} tfrt-fallback (>= ${PROJECT_VERSION})\n")
  file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
  # What the static library, the jemalloc target and DLPack need.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libck-dev, libdlpack-dev, libjemalloc-dev, libpcre2-dev, libprotobuf-c-dev, libunistring-dev")
  include(CPack)
endif()
