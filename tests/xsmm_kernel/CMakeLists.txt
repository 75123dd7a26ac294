# The plugin exports only its entry point, so these tests and the benchmark link the kernel's sources themselves.
find_package(OpenMP REQUIRED COMPONENTS CXX)
set(plugin ${PROJECT_SOURCE_DIR}/plugins/xsmm)
file(GLOB kernel CONFIGURE_DEPENDS ${plugin}/convolution*.cpp ${plugin}/gemm*.cpp)
add_library(opscope-xsmm-kernel STATIC ${kernel})
target_compile_options(opscope-xsmm-kernel PRIVATE -O3)
target_include_directories(opscope-xsmm-kernel PUBLIC ${plugin})
target_include_directories(opscope-xsmm-kernel SYSTEM PRIVATE ${XSMM_INCLUDE_DIR})
target_link_libraries(opscope-xsmm-kernel PUBLIC opscope::opscope PRIVATE ${XSMM_LIBRARY} ${XSMM_NOBLAS_LIBRARY}
                                                 OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

opscope_add_test(xsmm_kernel .)
target_link_libraries(test-xsmm_kernel PRIVATE opscope-xsmm-kernel)
