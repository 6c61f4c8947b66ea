# The language, the warnings and the sanitizers, for every target of this project.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
# -O3 makes the library much larger for little gain. The loops that matter are in src/ops/simd.
set(CMAKE_C_FLAGS_RELEASE "-O2")
# A parent project that chooses no optimisation still expects a fast library.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_C_FLAGS MATCHES "-O")
  add_compile_options(-O2)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wshadow -Wvla -Wundef -Wformat=2 -Wno-format-nonliteral
  -Wno-missing-field-initializers
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  -fno-math-errno -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

if(TFRT_SANITIZE)
  add_compile_options(-fsanitize=${TFRT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TFRT_SANITIZE})
  add_compile_definitions(TFRT_SANITIZED)
endif()
if(TFRT_CHAOS)
  add_compile_definitions(TFRT_CHAOS)
endif()
