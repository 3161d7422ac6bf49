function(add_test_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_test_program(kernels_test kernels_test.cpp sketchtex_engine)
add_test(NAME kernels COMMAND kernels_test)
add_test_program(saliency_test saliency_test.cpp sketchtex_engine)
add_test(NAME saliency COMMAND saliency_test)

# It needs a GPU, so only `make test-gpu` runs it.
if(with_cuda)
  add_test_program(cuda_test cuda_test.cpp sketchtex_engine)
endif()

if(SKETCHTEX_EMULATOR)
  add_test_program(emulated_cuda_test cuda_test.cpp sketchtex_emulated)
  add_test(NAME emulated_cuda COMMAND emulated_cuda_test)
endif()

set(environment SKETCHTEX_THREADS=3 TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.txt
  LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.txt)
function(add_library_test name library)
  add_test_program(${name}_test ${name}_test.cpp ${library})
  add_test(NAME ${name} COMMAND ${name}_test ${PROJECT_SOURCE_DIR}/tests/stored)
  # The library never prints, so only a failed check does.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "." ENVIRONMENT "${environment}")
endfunction()

if(TARGET sketchtex_core)
  add_library_test(core sketchtex_core)
endif()
if(TARGET sketchtex_runtime)
  add_library_test(runtime sketchtex_runtime)
  add_library_test(c_api sketchtex_c)
endif()
if(TARGET sketchtex_runtime AND NOT SKETCHTEX_SANITIZE)
  add_test_program(embed_bench ${PROJECT_SOURCE_DIR}/bench/embed.cpp sketchtex_runtime)
  set_target_properties(embed_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
