kiln_schema(kiln_material_format material.fbs)
kiln_processor(material inheritance.cpp material.cpp shaders.cpp)
target_link_libraries(kiln_material PRIVATE kiln_material_format Kiln::json)
