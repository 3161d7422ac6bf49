# A project of its own, for clang: cmake -S csrc/fuzz -B build/fuzz -DCMAKE_CXX_COMPILER=clang++
cmake_minimum_required(VERSION 3.24)
project(sketchtex_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_BUILD_TYPE Fuzz)
set(SKETCHTEX_CUDA OFF CACHE STRING "")
add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
  -fno-sanitize-coverage=trace-cmp -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=address,undefined)
add_subdirectory(../.. core EXCLUDE_FROM_ALL)

foreach(fuzzer segment_fuzzer index_fuzzer)
  add_executable(${fuzzer} ${fuzzer}.cpp)
  target_include_directories(${fuzzer} PRIVATE .. ../include)
  target_link_libraries(${fuzzer} PRIVATE sketchtex_core -fsanitize=fuzzer)
endforeach()
target_compile_definitions(index_fuzzer PRIVATE STORED="${CMAKE_SOURCE_DIR}/../../tests/stored")
