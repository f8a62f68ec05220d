kiln_schema(kiln_material_format material.fbs)
kiln_plugin(kiln_material ${KILN_PROCESSOR_FOLDER}/material json.cpp material.cpp)
target_include_directories(kiln_material PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kiln_material PRIVATE kiln_material_format Boost::json fmt::fmt)
