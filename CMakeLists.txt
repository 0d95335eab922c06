cmake_minimum_required(VERSION 3.22)
project(stridewise VERSION 0.1.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

find_program(STRIDEWISE_CCACHE ccache)
if(STRIDEWISE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${STRIDEWISE_CCACHE})
endif()

include(cmake/core.cmake)
include(cmake/libraries.cmake)
include(cmake/c_api.cmake)
include(cmake/compat.cmake)
if(SKBUILD)
  include(cmake/python.cmake)
endif()
