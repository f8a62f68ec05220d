set(web_files
  index.html icon.svg base.css views.css
  api.js app.js dom.js
  asset_view.js assets_view.js build_view.js builds_view.js farm_view.js home_view.js
  graph.js pack.js preview.js progress.js timeline.js
  flatbuffer.js font.js gl.js mesh.js texture.js)
list(TRANSFORM web_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/web/)
add_custom_command(
  OUTPUT web_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${web_files}" -DOUTPUT=web_files.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${web_files} VERBATIM)

add_library(kiln_page STATIC
  asset_api.cpp build_api.cpp build_log.cpp call.cpp catalogue.cpp cooked_api.cpp door.cpp guard.cpp
  project_api.cpp recording.cpp survey.cpp timeline.cpp ${CMAKE_CURRENT_BINARY_DIR}/web_files.cpp)
target_link_libraries(kiln_page PUBLIC kiln_coordinator PRIVATE Boost::json)
