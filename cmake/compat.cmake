# Each library with the headers of an interface that it can stand in for, as a CMake target and a pkg-config
# file. v2 and v3 give the same macros different values, so a source file can use only one of them.

function(stridewise_describe name library headers)
  if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})  # Then the file's own place says nothing about the prefix.
    set(prefix ${CMAKE_INSTALL_PREFIX})
  else()
    file(RELATIVE_PATH up /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
    set(prefix "\${pcfiledir}/${up}")
  endif()
  # Appending an absolute path replaces what came before.
  set(libdir "\${prefix}")
  set(includedir "\${prefix}")
  cmake_path(APPEND libdir ${CMAKE_INSTALL_LIBDIR})
  cmake_path(APPEND includedir ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/stridewise.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(stridewise_stand_in name library folder)
  add_library(stridewise_${name} INTERFACE)
  add_library(stridewise::${name} ALIAS stridewise_${name})
  target_link_libraries(stridewise_${name} INTERFACE ${library})
  target_include_directories(stridewise_${name} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include/compat/${folder}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/compat/${folder}>)
  set_target_properties(stridewise_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS stridewise_${name} EXPORT stridewise-targets)
  stridewise_describe(stridewise-${name} ${library} /compat/${folder})
endfunction()

stridewise_describe(stridewise stridewise "")
stridewise_stand_in(dnnl_v3 stridewise v3)
stridewise_stand_in(dnnl_v2 stridewise_c v2)
stridewise_stand_in(bnns stridewise_c bnns)
