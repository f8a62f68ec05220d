pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)

add_library(kiln_bc7_decoder STATIC bc7_decoder.cpp)
target_link_libraries(kiln_bc7_decoder PUBLIC kiln_bc7)

add_executable(kiln_processor_tests
  cooked_mesh.cpp copy_test.cpp gltf_fbx_test.cpp host.cpp images.cpp main.cpp material_test.cpp
  mesh_test.cpp obj_test.cpp texture_container_test.cpp texture_decode_test.cpp texture_test.cpp)
target_include_directories(kiln_processor_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(kiln_processor_tests PRIVATE KILN_PROCESSOR_FOLDER="${KILN_PROCESSOR_FOLDER}")
target_link_libraries(kiln_processor_tests PRIVATE
  kiln_sdk kiln_material_format kiln_mesh_format PkgConfig::stb Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(kiln_processor_tests kiln_copy kiln_material kiln_mesh kiln_texture)
# Lets LeakSanitizer find the suppressions in main.cpp.
set_target_properties(kiln_processor_tests PROPERTIES ENABLE_EXPORTS ON)
target_sources(kiln_processor_tests PRIVATE bc7_test.cpp)
target_link_libraries(kiln_processor_tests PRIVATE kiln_bc7_decoder)
add_test(NAME processors COMMAND kiln_processor_tests)
