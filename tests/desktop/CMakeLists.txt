# A program of its own, since a process has only one Qt platform and the other viewer tests use the offscreen one.
if(NOT TARGET opscope-widgets)
  return()
endif()
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
opscope_add_test(desktop ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test-desktop PRIVATE opscope-widgets)
add_dependencies(test-desktop opscope-viewer)
