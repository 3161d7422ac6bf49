function(add_test_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_test_program(kernels_test kernels_test.cpp sketchtex_engine)
add_test(NAME kernels COMMAND kernels_test)

# It needs a GPU, so only `make test-gpu` runs it.
if(with_cuda)
  add_test_program(cuda_test cuda_test.cpp sketchtex_engine)
endif()

if(SKETCHTEX_EMULATOR)
  add_test_program(emulated_cuda_test cuda_test.cpp sketchtex_emulated)
  add_test(NAME emulated_cuda COMMAND emulated_cuda_test)
endif()

function(add_library_test name library)
  add_test_program(${name}_test ${name}_test.cpp ${library})
  add_test(NAME ${name} COMMAND ${name}_test ${PROJECT_SOURCE_DIR}/tests/stored)
  # The library never prints, so only a failed check does.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "."
    ENVIRONMENT "SKETCHTEX_THREADS=3;TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.txt")
endfunction()

if(TARGET sketchtex_core)
  add_library_test(core sketchtex_core)
endif()
if(TARGET sketchtex_runtime)
  add_library_test(runtime sketchtex_runtime)
  add_library_test(c_api sketchtex_c)
endif()
