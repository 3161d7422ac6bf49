# sketchtex::core, and where ONNX Runtime is found sketchtex::runtime and sketchtex::c.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
find_package(SQLite3 3.38 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(onnxruntime CONFIG QUIET)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/sketchtex)
function(publish name)
  set_target_properties(sketchtex_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(sketchtex_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  add_library(sketchtex::${name} ALIAS sketchtex_${name})
  install(TARGETS sketchtex_${name} EXPORT sketchtex-${name})
  install(EXPORT sketchtex-${name} NAMESPACE sketchtex:: DESTINATION ${package})
endfunction()

file(GLOB index_sources CONFIGURE_DEPENDS csrc/index/*.cpp)
add_library(sketchtex_core STATIC ${engine} ${index_sources})
target_include_directories(sketchtex_core SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})
target_compile_features(sketchtex_core PUBLIC cxx_std_20)
target_link_libraries(sketchtex_core
  PRIVATE Threads::Threads ${SQLite3_LIBRARIES} OpenSSL::Crypto ${cuda_libraries})
publish(core)


if(onnxruntime_FOUND)
  find_path(onnxruntime_headers onnxruntime_cxx_api.h REQUIRED HINTS ${onnxruntime_DIR}/../../../include
    PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  # conda-forge's build needs the C++ library that comes with it, which is newer than most systems'.
  get_target_property(onnxruntime_file onnxruntime::onnxruntime LOCATION)
  cmake_path(GET onnxruntime_file PARENT_PATH onnxruntime_folder)
  set(its_cxx_library ${onnxruntime_folder}/libstdc++.so)
  if(NOT EXISTS ${its_cxx_library})
    unset(its_cxx_library)
  endif()

  add_library(sketchtex_runtime STATIC csrc/runtime/graph.cpp csrc/runtime/searcher.cpp)
  target_include_directories(sketchtex_runtime SYSTEM PRIVATE ${onnxruntime_headers})
  target_link_libraries(sketchtex_runtime PUBLIC sketchtex_core PRIVATE onnxruntime::onnxruntime ${its_cxx_library})
  publish(runtime)

  add_library(sketchtex_c SHARED csrc/c/c_api.cpp)
  set_target_properties(sketchtex_c PROPERTIES OUTPUT_NAME sketchtex VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH ${onnxruntime_folder})
  target_compile_definitions(sketchtex_c PRIVATE SKETCHTEX_VERSION="${PROJECT_VERSION}")
  target_link_libraries(sketchtex_c PRIVATE sketchtex_runtime INTERFACE ${its_cxx_library})
  if(UNIX AND NOT APPLE)
    target_link_options(sketchtex_c PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/csrc/c/exports.map)
  endif()
  publish(c)
else()
  message(STATUS "ONNX Runtime was not found, so only sketchtex::core is built.")
endif()

install(DIRECTORY csrc/include/sketchtex TYPE INCLUDE)
configure_package_config_file(cmake/sketchtexConfig.cmake.in sketchtexConfig.cmake
  INSTALL_DESTINATION ${package})
write_basic_package_version_file(sketchtexConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sketchtexConfig.cmake ${PROJECT_BINARY_DIR}/sketchtexConfigVersion.cmake
  DESTINATION ${package})
