# The drop-in's tests link the shared library, as its users do.
file(GLOB compat_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.c)
foreach(source ${compat_tests})
  cmake_path(GET source STEM name)
  target_include_directories(compat_${name} PRIVATE ${PROJECT_SOURCE_DIR}/compat)
  target_link_libraries(compat_${name} PRIVATE tfrt_compat)
endforeach()

add_test(NAME compat_exports
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_exports ${CMAKE_NM} $<TARGET_FILE:tfrt_compat>)

add_dependencies(compat_fallback_test test_custom_op)
target_compile_definitions(compat_fallback_test PRIVATE
  CUSTOM_OP_LIBRARY="$<TARGET_FILE:test_custom_op>")
set_tests_properties(compat_fallback_test PROPERTIES SKIP_RETURN_CODE 77 LABELS fallback)
# The sanitizers refuse RTLD_DEEPBIND, without which the real library would call the drop-in.
if(TFRT_SANITIZE)
  set_tests_properties(compat_fallback_test PROPERTIES DISABLED ON)
endif()
