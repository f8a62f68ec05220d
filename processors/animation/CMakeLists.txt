kiln_schema(kiln_animation_format animation.fbs)
target_link_libraries(kiln_animation_format INTERFACE kiln_skeleton_format)

# Shared with `mesh`, whose folder output holds clips.
add_library(kiln_clips STATIC clip_file.cpp notes.cpp tracks.cpp)
target_link_libraries(kiln_clips PUBLIC kiln_rig PRIVATE kiln_animation_format)
set_target_properties(kiln_clips PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

kiln_processor(animation animation.cpp)
target_link_libraries(kiln_animation PRIVATE kiln_clips)
