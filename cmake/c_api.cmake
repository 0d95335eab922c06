# libstridewise_c, which translates C calls to the C++ API: stridewise::c and stridewise::c_static.

file(GLOB c_api_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/c_api/*.cpp)
add_library(stridewise_c_objects OBJECT ${c_api_sources})
stridewise_configure(stridewise_c_objects)
# A C caller may put any number in an enum.
target_compile_options(stridewise_c_objects PRIVATE $<$<CONFIG:Release>:-Os> -fno-strict-enums -fno-sanitize=enum)
set_target_properties(stridewise_c_objects PROPERTIES EXPORT_COMPILE_COMMANDS ON)

add_library(stridewise_c SHARED $<TARGET_OBJECTS:stridewise_c_objects>)
add_library(stridewise_c_static STATIC $<TARGET_OBJECTS:stridewise_c_objects>)
target_link_libraries(stridewise_c PRIVATE stridewise)
target_link_libraries(stridewise_c_static PRIVATE stridewise_static)
foreach(name c c_static)
  add_library(stridewise::${name} ALIAS stridewise_${name})
  target_include_directories(stridewise_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(stridewise_${name} PROPERTIES
    OUTPUT_NAME stridewise_c EXPORT_NAME ${name} LINKER_LANGUAGE CXX)
endforeach()

set(c_exports ${PROJECT_SOURCE_DIR}/cmake/c_exports.map)
target_link_options(stridewise_c PRIVATE LINKER:--version-script=${c_exports},-Bsymbolic-functions)
set_target_properties(stridewise_c PROPERTIES LINK_DEPENDS ${c_exports} INSTALL_RPATH $ORIGIN)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(stridewise_c PRIVATE LINKER:--no-undefined)
endif()

if(SKBUILD)
  set_target_properties(stridewise_c_static PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  set_target_properties(stridewise_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS stridewise_c_static EXPORT stridewise-targets)
endif()
install(TARGETS stridewise_c EXPORT stridewise-targets)
