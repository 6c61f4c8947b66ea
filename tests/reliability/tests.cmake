# The linker sends the library's calls of these through the test, which makes them fail.
foreach(function pthread_create open pread tfrt_arena_allocate tfrt_arena_copy tfrt_arena_grow
                 tfrt_arena_defer)
  target_link_options(reliability_faults_test PRIVATE LINKER:--wrap=${function})
endforeach()
