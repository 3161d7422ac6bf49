cmake_minimum_required(VERSION 3.24)
project(search_c LANGUAGES C)

find_package(sketchtex REQUIRED COMPONENTS c)
add_executable(search search.c)
target_link_libraries(search PRIVATE sketchtex::c)
