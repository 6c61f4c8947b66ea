# The tool's tests run the program, as a user would.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(tool $<TARGET_FILE:tfrt-fallback>)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  file(GENERATE OUTPUT emulated-tool CONTENT "#!/bin/sh\nexec '${emulator}' '${tool}' \"$@\"\n"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(tool ${CMAKE_CURRENT_BINARY_DIR}/emulated-tool)
endif()

file(GLOB tool_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_test.py)
foreach(source ${tool_tests})
  cmake_path(GET source STEM name)
  add_test(NAME tools_${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR})
  set_tests_properties(tools_${name} PROPERTIES ENVIRONMENT TFRT_TOOL=${tool})
endforeach()

add_test(NAME tools_ops_page_is_current
         COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/generate_ops_page.py
                 ${tool} --check)
