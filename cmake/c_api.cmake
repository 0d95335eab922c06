# libstridewise_c, which translates C calls to the C++ API: stridewise::c and stridewise::c_static.

file(GLOB c_api_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/c_api/*.cpp)

function(stridewise_compile_c_api target)
  stridewise_configure(${target})
  # A C caller may put any number in an enum.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os> -fno-strict-enums -fno-sanitize=enum)
endfunction()

add_library(stridewise_c_objects OBJECT ${c_api_sources})
stridewise_compile_c_api(stridewise_c_objects)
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
if(WIN32)
  target_sources(stridewise_c PRIVATE ${PROJECT_SOURCE_DIR}/csrc/base/windows_exports.cpp)
  set_target_properties(stridewise_c_static PROPERTIES OUTPUT_NAME stridewise_c_static)
endif()
stridewise_export(stridewise_c c_exports.map)
stridewise_link_closed(stridewise_c)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBC__ cstdio STRIDEWISE_HAS_GLIBC)
if(STRIDEWISE_HAS_GLIBC)
  # A plugin for real oneDNN would bind to our dnnl_* functions, if its host had them. So libstridewise_c.so is
  # only for linkers and dlopen, and its soname leads programs to a twin in which those have a hidden version.
  set(c_soname libstridewise_c.so.${abi_version})
  add_library(stridewise_c_hidden SHARED ${c_api_sources})
  stridewise_compile_c_api(stridewise_c_hidden)
  target_compile_definitions(stridewise_c_hidden PRIVATE SW_HIDES_VERSIONS)
  target_link_libraries(stridewise_c_hidden PRIVATE stridewise)
  stridewise_export(stridewise_c_hidden c_hidden_exports.map)
  stridewise_link_closed(stridewise_c_hidden)
  set_target_properties(stridewise_c_hidden PROPERTIES OUTPUT_NAME stridewise_c SUFFIX .so.${abi_version})
  install(TARGETS stridewise_c_hidden)

  add_dependencies(stridewise_c stridewise_c_hidden)
  set_target_properties(stridewise_c PROPERTIES NO_SONAME ON)
  target_link_options(stridewise_c PRIVATE LINKER:-soname,${c_soname})
  if(NOT SKBUILD)  # Programs that were linked before there were versions ask for this name.
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links)
    file(CREATE_LINK libstridewise_c.so ${PROJECT_BINARY_DIR}/links/libstridewise_c.so.0 SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/links/libstridewise_c.so.0 TYPE LIB)
  endif()
elseif(NOT SKBUILD)
  set_target_properties(stridewise_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${abi_version})
endif()

if(SKBUILD)
  set_target_properties(stridewise_c_static PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  install(TARGETS stridewise_c_static EXPORT stridewise-targets)
endif()
install(TARGETS stridewise_c EXPORT stridewise-targets)
