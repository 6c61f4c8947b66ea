# The shared and the static library, from one set of objects.
set(generated ${PROJECT_BINARY_DIR}/generated)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS src/ops/simd/*.c)
list(FILTER sources EXCLUDE REGEX "/src/ops/simd/")

# The registry's list of kernel tables: one for each NAME_kernels.c.
set(kernel_tables "")
foreach(source ${sources})
  if(source MATCHES "/([a-z0-9_]+_kernels)\\.c$")
    string(APPEND kernel_tables "TFRT_KERNEL_TABLE(tfrt_${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${generated}/kernel_tables.inc CONTENT "${kernel_tables}")

file(GLOB protos CONFIGURE_DEPENDS src/import/proto/*.proto)
set(proto_sources "")
foreach(proto ${protos})
  cmake_path(GET proto STEM stem)
  add_custom_command(
    OUTPUT ${generated}/${stem}.pb-c.c ${generated}/${stem}.pb-c.h
    COMMAND ${TFRT_PROTOC} -I ${PROJECT_SOURCE_DIR}/src/import/proto --c_out=${generated} ${proto}
    DEPENDS ${protos})
  list(APPEND proto_sources ${generated}/${stem}.pb-c.c)
endforeach()

add_library(tfrt_internal INTERFACE)
target_include_directories(tfrt_internal INTERFACE include src)
target_include_directories(tfrt_internal SYSTEM INTERFACE ${generated} ${TFRT_DLPACK})
target_link_libraries(tfrt_internal INTERFACE ${TFRT_LINK_LIBRARIES})

function(tfrt_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE tfrt_internal)
  target_compile_options(${name} PRIVATE
    -fno-semantic-interposition $<$<BOOL:${TFRT_WERROR}>:-Werror>)
  set_property(DIRECTORY APPEND PROPERTY TFRT_OBJECTS $<TARGET_OBJECTS:${name}>)
endfunction()

# Only these objects get -m flags; the CPU's features choose among them at run time.
function(tfrt_add_simd isa bytes)
  if(simd_sources)
    tfrt_add_objects(tfrt_simd_${isa} ${simd_sources})
    target_compile_definitions(tfrt_simd_${isa} PRIVATE TFRT_ISA=${isa} TFRT_SIMD_BYTES=${bytes})
    target_compile_options(tfrt_simd_${isa} PRIVATE -ffp-contract=fast ${ARGN})
  endif()
endfunction()

tfrt_add_objects(tfrt_objects ${sources} ${proto_sources})
# At -O2, gcc vectorises only loops whose length it knows, unless it is told to weigh the costs.
target_compile_options(tfrt_objects PRIVATE $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=cheap>)
tfrt_add_simd(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2)
  tfrt_add_simd(avx2 32 ${avx2})
  tfrt_add_simd(avx512 64 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()

get_property(objects DIRECTORY PROPERTY TFRT_OBJECTS)
add_library(tfrt_fallback SHARED ${objects})
add_library(tfrt_fallback_static STATIC ${objects})
add_library(tfrt_fallback::tfrt_fallback ALIAS tfrt_fallback)
add_library(tfrt_fallback::static ALIAS tfrt_fallback_static)
foreach(library tfrt_fallback tfrt_fallback_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${TFRT_LINK_LIBRARIES}>")
endforeach()
set_target_properties(tfrt_fallback PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(tfrt_fallback_static PROPERTIES OUTPUT_NAME tfrt_fallback)
