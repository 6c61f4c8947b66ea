# Benchmarks of the library's insides. Only the rival's side is C++.
enable_language(CXX)
find_package(TBB REQUIRED)

add_executable(executor_bench executor/main.c executor/costs.c executor/shapes.c executor/onetbb.cpp)
target_compile_features(executor_bench PRIVATE cxx_std_17)
target_link_libraries(executor_bench PRIVATE
  tfrt_fallback_static tfrt_internal tfrt_fallback::jemalloc TBB::tbb)

add_executable(fallback_bench fallback/main.c)
target_link_libraries(fallback_bench PRIVATE
  tfrt_fallback_static tfrt_internal tfrt_fallback::jemalloc)

add_executable(map_fn_bench map_fn.c)
target_compile_definitions(map_fn_bench PRIVATE MAP_FN_MODEL="${CMAKE_CURRENT_SOURCE_DIR}/map_fn.mlir")
target_link_libraries(map_fn_bench PRIVATE tfrt_fallback_static tfrt_internal tfrt_fallback::jemalloc)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_executable(fma_peak fma_peak.c)
  target_link_libraries(fma_peak PRIVATE tfrt_fallback_static tfrt_internal)
endif()
