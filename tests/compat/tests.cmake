# The drop-in's tests link the shared library, as its users do.
file(GLOB compat_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.c)
foreach(source ${compat_tests})
  cmake_path(GET source STEM name)
  target_include_directories(compat_${name} PRIVATE ${PROJECT_SOURCE_DIR}/compat)
  target_link_libraries(compat_${name} PRIVATE tfrt_compat)
endforeach()

add_test(NAME compat_exports
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_exports ${CMAKE_NM} $<TARGET_FILE:tfrt_compat>)
