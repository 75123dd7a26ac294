# A sanitized library links only into sanitized programs.
if(OPSCOPE_INSTALL AND NOT OPSCOPE_SANITIZE)
  add_test(NAME install.MovedPrefixRunsTheDemoAndServesAConsumer
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-install ${PROJECT_BINARY_DIR})
  set_tests_properties(install.MovedPrefixRunsTheDemoAndServesAConsumer PROPERTIES TIMEOUT 600
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endif()
