# libstridewise, shared and static, and the CMake package that offers them as stridewise::stridewise and
# stridewise::stridewise_static.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_library(stridewise SHARED ${stridewise_objects})
add_library(stridewise_static STATIC ${stridewise_objects})
foreach(library stridewise stridewise_static)
  add_library(stridewise::${library} ALIAS ${library})
  target_compile_features(${library} INTERFACE cxx_std_17)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME stridewise LINKER_LANGUAGE CXX)
endforeach()

stridewise_export(stridewise exports.map)
stridewise_link_closed(stridewise)
if(WIN32)  # Both would be libstridewise.a to the linker's -l.
  set_target_properties(stridewise_static PROPERTIES OUTPUT_NAME stridewise_static)
endif()

# Until 1.0, binary compatibility lasts for a minor version. The package's version rule says the same.
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(SKBUILD)  # A wheel holds no symbolic links, and one copy of the code is enough.
  set_target_properties(stridewise_static PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  set_target_properties(stridewise PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${abi_version})
  install(TARGETS stridewise_static EXPORT stridewise-targets)
endif()
install(TARGETS stridewise EXPORT stridewise-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/csrc/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stridewise)
write_basic_package_version_file(stridewise-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT stridewise-targets NAMESPACE stridewise:: DESTINATION ${package_folder})
install(FILES cmake/stridewise-config.cmake ${PROJECT_BINARY_DIR}/stridewise-config-version.cmake
  DESTINATION ${package_folder})
