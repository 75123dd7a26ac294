find_path(XSMM_INCLUDE_DIR libxsmm.h)
find_library(XSMM_LIBRARY xsmm)
find_library(XSMM_NOBLAS_LIBRARY xsmmnoblas)
if(NOT XSMM_INCLUDE_DIR OR NOT XSMM_LIBRARY OR NOT XSMM_NOBLAS_LIBRARY)
  message(STATUS "LIBXSMM (libxsmm-dev) was not found, so its backend is left out")
  return()
endif()

opscope_sources(sources .)
opscope_add_plugin(xsmm ${sources})
target_include_directories(opscope-xsmm SYSTEM PRIVATE ${XSMM_INCLUDE_DIR})
# mold would otherwise meet libfmt's need for std::string with any member of the core that has a copy. Some bring the
# protobuf messages, which abort a process that registers them twice.
target_link_libraries(opscope-xsmm PRIVATE stdc++)
# Of the core library it uses conv/, for the plans that it executes.
target_link_libraries(opscope-xsmm PRIVATE opscope-plugin-common opscope::opscope ${XSMM_LIBRARY} ${XSMM_NOBLAS_LIBRARY}
                                           ${CMAKE_DL_LIBS})
# xsmmnoblas defines a dgemm_ that does nothing, which must not stand in for the reference's BLAS.
target_link_options(opscope-xsmm PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
