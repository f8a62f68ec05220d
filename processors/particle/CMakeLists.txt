kiln_schema(kiln_particle_format particle.fbs)
kiln_processor(particle particle.cpp shape.cpp values.cpp)
target_link_libraries(kiln_particle PRIVATE kiln_mesh_format kiln_particle_format Kiln::json)
