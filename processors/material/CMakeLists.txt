kiln_schema(kiln_material_format material.fbs)
kiln_processor(material material.cpp)
target_link_libraries(kiln_material PRIVATE kiln_material_format Kiln::json)
