add_library(kiln_engine_door STATIC door.cpp outbox.cpp  session.cpp)
target_link_libraries(kiln_engine_door PRIVATE kiln_coordinator kiln_local_link kiln_local_socket)
