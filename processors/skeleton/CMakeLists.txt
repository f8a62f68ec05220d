kiln_schema(kiln_skeleton_format skeleton.fbs)
target_link_libraries(kiln_skeleton_format INTERFACE kiln_mesh_format)

# Shared with `mesh` and `animation`.
add_library(kiln_rig STATIC joint_table.cpp rig.cpp)
target_link_libraries(kiln_rig PUBLIC kiln_model_import kiln_skeleton_format)
set_target_properties(kiln_rig PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

kiln_processor(skeleton skeleton.cpp)
target_link_libraries(kiln_skeleton PRIVATE kiln_rig)
