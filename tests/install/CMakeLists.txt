# A sanitized library links only into sanitized programs.
if(OPSCOPE_INSTALL AND NOT OPSCOPE_SANITIZE)
  add_test(NAME install.MovedPrefixRunsTheDemoAndServesAConsumer
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-install ${PROJECT_BINARY_DIR})
  # The consumer must find the dependencies that the library was built with.
  string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}")
  set_tests_properties(install.MovedPrefixRunsTheDemoAndServesAConsumer PROPERTIES TIMEOUT 600
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};CMAKE_PREFIX_PATH=${prefixes}")
endif()
