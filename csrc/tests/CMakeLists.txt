function(add_test_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
endfunction()

add_test_program(kernels_test kernels_test.cpp sketchtex_core)
add_test(NAME kernels COMMAND kernels_test)

# It needs a GPU, so only `make test-gpu` runs it.
add_test_program(cuda_test cuda_test.cpp sketchtex_core)

if(SKETCHTEX_EMULATOR)
  add_test_program(emulated_cuda_test cuda_test.cpp sketchtex_emulated)
  add_test(NAME emulated_cuda COMMAND emulated_cuda_test)
endif()
