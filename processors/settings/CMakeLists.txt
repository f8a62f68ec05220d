find_library(KILN_LIB_flatbuffers flatbuffers REQUIRED)

kiln_processor(settings canonical.cpp schema.cpp settings.cpp)
target_link_libraries(kiln_settings PRIVATE ${KILN_LIB_flatbuffers} Kiln::json)
