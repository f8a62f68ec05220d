kiln_schema(kiln_level_format level.fbs)
kiln_schema(kiln_dialogue_format dialogue.fbs)
kiln_processor(level dialogue.cpp layout.cpp level.cpp transform.cpp)
target_link_libraries(kiln_level PRIVATE kiln_dialogue_format kiln_level_format Kiln::json)
