add_subdirectory(sdk)

# kiln_plugin(TARGET FILE SOURCE...): a plugin written to FILE.so.
function(kiln_plugin target file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  kiln_add_plugin(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

# kiln finds the built-in processor NAME at ../lib/kiln/processors/NAME.so from its own folder.
set(KILN_PROCESSOR_FOLDER ${PROJECT_BINARY_DIR}/lib/kiln/processors)

# kiln_processor(NAME SOURCE...): the built-in processor NAME, as the target kiln_NAME.
function(kiln_processor name)
  kiln_plugin(kiln_${name} ${KILN_PROCESSOR_FOLDER}/${name} ${ARGN})
  target_include_directories(kiln_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(kiln_${name} PRIVATE fmt::fmt)
  install(TARGETS kiln_${name} DESTINATION lib/kiln/processors COMPONENT kiln)
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/sdk/CMakeLists.txt$")
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(KILN_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/processors ${PROJECT_BINARY_DIR}/tests/processors)
endif()
