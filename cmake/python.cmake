set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB binding_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PRIVATE pybind11::module)
set_source_files_properties(csrc/python/module.cpp PROPERTIES
  COMPILE_DEFINITIONS SKETCHTEX_VERSION="${PROJECT_VERSION}")

function(add_extension target core folder)
  pybind11_add_module(${target} NO_EXTRAS $<TARGET_OBJECTS:bindings>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(${target} PRIVATE ${core})
  install(TARGETS ${target} LIBRARY DESTINATION ${folder})
endfunction()

add_extension(extension sketchtex_engine sketchtex_rt)
if(SKETCHTEX_EMULATOR)
  add_extension(emulated_extension sketchtex_emulated sketchtex_rt/emulated)
endif()
