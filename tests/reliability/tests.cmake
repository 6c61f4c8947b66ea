# The linker sends the library's calls of these through the test, which makes them fail.
foreach(function pthread_create open pread malloc tfrt_pool_init tfrt_scratch tfrt_arena_allocate
                 tfrt_arena_copy tfrt_arena_format tfrt_arena_grow tfrt_arena_defer)
  target_link_options(reliability_faults_test PRIVATE LINKER:--wrap=${function})
endforeach()

# The benchmark of scaling needs no rival, and checks its answers on a small stack. So it is built
# with the tests, and runs among them at a small size.
add_executable(scaling_bench ${PROJECT_SOURCE_DIR}/bench/scaling/main.c
                             ${PROJECT_SOURCE_DIR}/bench/scaling/programs.c)
target_link_libraries(scaling_bench PRIVATE
  tfrt_fallback::static tfrt_fallback::jemalloc Threads::Threads)
foreach(case nodes graph_nodes branches nesting functions)
  add_test(NAME reliability_small_stack_${case} COMMAND scaling_bench ${case} 5000 1)
endforeach()
foreach(case constants fan streams variables signatures loops)
  add_test(NAME reliability_scaling_${case} COMMAND scaling_bench ${case} 200 1)
endforeach()
