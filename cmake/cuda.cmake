# Defines sketchtex_cuda, the objects of the CUDA back end or of its absence, and cuda_libraries.
file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/cuda/*.cu)
file(GLOB cuda_host_sources CONFIGURE_DEPENDS csrc/cuda/*.cpp)
list(FILTER cuda_host_sources EXCLUDE REGEX "absent\\.cpp$")

set(with_cuda ${SKETCHTEX_CUDA})
if(with_cuda STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  set(with_cuda ${CMAKE_CUDA_COMPILER})
endif()
if(with_cuda)
  # Code for 8.0 also runs on 8.6 and 8.9, and newer GPUs compile 9.0's PTX.
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "GPUs to compile for")
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12 AND SKETCHTEX_CUDA STREQUAL "AUTO")
    message(WARNING "The kernels need CUDA 12 or later, so they are left out.")
    set(with_cuda OFF)
  endif()
endif()

if(with_cuda)
  find_package(CUDAToolkit 12 REQUIRED)
  if(NOT CMAKE_CUDA20_EXTENSION_COMPILE_OPTION)  # CMake knows this flag only from 3.25.2 on.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  add_library(sketchtex_cuda OBJECT ${kernel_sources} ${cuda_host_sources})
  set_target_properties(sketchtex_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
  # Kernels call the host's constexpr functions, and round as it does.
  target_compile_options(sketchtex_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-fmad=false;-lineinfo>")
  # The static runtime loads the driver only when it is first called.
  set(cuda_libraries CUDA::cudart_static)
  target_link_libraries(sketchtex_cuda PRIVATE ${cuda_libraries})
else()
  add_library(sketchtex_cuda OBJECT csrc/cuda/absent.cpp)
endif()

if(SKETCHTEX_EMULATOR)
  foreach(kernel ${kernel_sources})
    cmake_path(GET kernel STEM name)
    file(CONFIGURE OUTPUT emulated/${name}_kernels.cpp CONTENT "#include \"${kernel}\"\n")
    list(APPEND emulated_sources ${PROJECT_BINARY_DIR}/emulated/${name}_kernels.cpp)
  endforeach()
  add_library(sketchtex_emulated STATIC $<TARGET_OBJECTS:sketchtex_cpu>
    ${emulated_sources} ${cuda_host_sources} csrc/tests/emulator/emulator.cpp)
  target_include_directories(sketchtex_emulated PRIVATE csrc/tests/emulator)
  target_compile_options(sketchtex_emulated PRIVATE -O1 -Wno-unknown-pragmas -fno-strict-aliasing)
  target_link_libraries(sketchtex_emulated PUBLIC Threads::Threads)
endif()
