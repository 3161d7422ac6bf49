cmake_minimum_required(VERSION 3.24)
project(sketchtex LANGUAGES CXX)

option(SKETCHTEX_WERROR "Treat warnings as errors" OFF)
option(SKETCHTEX_TESTS "Build the C++ tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SKETCHTEX_WERROR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT MSVC)
  # With no fused multiply-adds, every instruction set rounds alike.
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math)
endif()

add_library(sketchtex_core STATIC
  csrc/cpu/cosines.cpp
  csrc/cpu/dispatch.cpp
  csrc/cpu/parallel.cpp
  csrc/cpu/pair_dots.cpp
  csrc/cpu/portable.cpp
  csrc/cpu/scanner.cpp
  csrc/cpu/sparse_scan.cpp
  csrc/cpu/thread_count.cpp
  csrc/image/bounds.cpp
  csrc/image/colour.cpp
  csrc/image/image.cpp
  csrc/image/ink.cpp
  csrc/image/paper.cpp
  csrc/image/pen.cpp
  csrc/image/sketch.cpp
  csrc/search/codes.cpp
  csrc/search/expansion.cpp
  csrc/search/gallery.cpp
  csrc/search/layout.cpp
  csrc/search/mapped_file.cpp
  csrc/search/search.cpp
  csrc/search/segment.cpp
  csrc/search/segment_writer.cpp)
target_include_directories(sketchtex_core PUBLIC csrc/include PRIVATE csrc)
find_package(Threads REQUIRED)
target_link_libraries(sketchtex_core PUBLIC Threads::Threads)

# Only these files are built for more than the baseline CPU; dispatch.cpp chooses among them.
function(add_instruction_set source)
  target_sources(sketchtex_core PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()
if(NOT MSVC AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(csrc/cpu/avx2.cpp -mavx2)
  add_instruction_set(csrc/cpu/avx512_vnni.cpp -mavx512bw -mavx512vnni -mprefer-vector-width=512)
  target_compile_definitions(sketchtex_core PRIVATE SKETCHTEX_X86)
elseif(NOT MSVC AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_instruction_set(csrc/cpu/neon_dot.cpp -march=armv8.2-a+dotprod)
  target_compile_definitions(sketchtex_core PRIVATE SKETCHTEX_ARM)
endif()

if(SKBUILD)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS
    csrc/python/codes.cpp
    csrc/python/images.cpp
    csrc/python/module.cpp
    csrc/python/search.cpp)
  target_include_directories(_core PRIVATE csrc)
  target_link_libraries(_core PRIVATE sketchtex_core)
  install(TARGETS _core LIBRARY DESTINATION sketchtex_rt)
endif()

if(SKETCHTEX_TESTS)
  enable_testing()
  add_executable(kernels_test csrc/tests/kernels_test.cpp)
  target_include_directories(kernels_test PRIVATE csrc)
  target_link_libraries(kernels_test PRIVATE sketchtex_core)
  add_test(NAME kernels COMMAND kernels_test)
endif()
