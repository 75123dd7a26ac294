find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)

opscope_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(opscope-widgets STATIC ${sources})
set_target_properties(opscope-widgets PROPERTIES AUTOMOC ON)
target_include_directories(opscope-widgets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(opscope-widgets PUBLIC opscope::opscope Qt6::Widgets)
# The icon is a rendering of opscope.svg, so that no image plugin is needed to show it.
qt_add_resources(opscope-widgets icons PREFIX /icons BASE ${PROJECT_SOURCE_DIR}/resources/icons
                 FILES ${PROJECT_SOURCE_DIR}/resources/icons/opscope.png)
opscope_warnings(opscope-widgets)
opscope_precompile(opscope-widgets <QPainter> <QWidget>)

add_executable(opscope-viewer ${PROJECT_SOURCE_DIR}/app/viewer_main.cpp ${PROJECT_SOURCE_DIR}/app/status_line.cpp)
target_link_libraries(opscope-viewer PRIVATE opscope-widgets)
# The viewer starts these.
add_dependencies(opscope-viewer opscope opscope-example-cnn opscope-example-attention)
opscope_warnings(opscope-viewer)
