add_library(kiln_sdk INTERFACE)
target_include_directories(kiln_sdk INTERFACE sdk/include)

# kiln_plugin(TARGET FILE SOURCE...): a plugin written to FILE.so that exports only its entry point.
function(kiln_plugin target file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE kiln_sdk)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# kiln finds the built-in processor NAME at ../lib/kiln/processors/NAME.so from its own folder.
set(KILN_PROCESSOR_FOLDER ${PROJECT_BINARY_DIR}/lib/kiln/processors)

kiln_plugin(kiln_copy ${KILN_PROCESSOR_FOLDER}/copy copy/copy.cpp)
add_subdirectory(material)
add_subdirectory(mesh)
add_subdirectory(texture)

if(KILN_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/processors ${PROJECT_BINARY_DIR}/tests/processors)
endif()
