add_executable(kiln-example-engine main.cpp references.cpp)
target_link_libraries(kiln-example-engine PRIVATE Kiln::runtime
  kiln_animation_format kiln_dialogue_format kiln_level_format kiln_material_format kiln_mesh_format
  kiln_particle_format)
