cmake_minimum_required(VERSION 3.24)
project(search_cpp LANGUAGES CXX)

find_package(sketchtex REQUIRED COMPONENTS runtime)
add_executable(search search.cpp)
target_link_libraries(search PRIVATE sketchtex::runtime)
