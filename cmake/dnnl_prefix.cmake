# Folders that look like an installation of oneDNN, for CMAKE_PREFIX_PATH: lib/stridewise/dnnl3 and dnnl2.

function(stridewise_dnnl_prefix version library)
  string(SUBSTRING ${version} 0 1 major)
  set(prefix ${CMAKE_INSTALL_LIBDIR}/stridewise/dnnl${major})
  set(staged ${PROJECT_BINARY_DIR}/dnnl${major})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/stridewise/dnnl${major}/include
    ${CMAKE_INSTALL_FULL_INCLUDEDIR}/compat/v${major})

  set(own ${PROJECT_SOURCE_DIR}/csrc/include/compat/v${major})
  file(GLOB headers RELATIVE ${own} ${own}/*dnn*.h* ${own}/oneapi/dnnl/*)
  foreach(header ${headers})
    set(up "")
    if(header MATCHES /)
      set(up ../../)
    endif()
    file(CONFIGURE OUTPUT ${staged}/include/${header} CONTENT "#include \"${up}${to_headers}/${header}\"\n")
  endforeach()

  configure_file(${PROJECT_SOURCE_DIR}/cmake/dnnl-config.cmake.in ${staged}/lib/cmake/dnnl/dnnl-config.cmake @ONLY)
  write_basic_package_version_file(${staged}/lib/cmake/dnnl/dnnl-config-version.cmake
    VERSION ${version} COMPATIBILITY SameMajorVersion)
  install(DIRECTORY ${staged}/ DESTINATION ${prefix})

  if(APPLE OR WIN32)  # A copy of the import library or the dylib still names the real file.
    install(FILES $<TARGET_LINKER_FILE:${library}> DESTINATION ${prefix}/lib
      RENAME libdnnl$<TARGET_LINKER_FILE_SUFFIX:${library}>)
    return()
  endif()
  # A wheel holds no symbolic links. The linker gets a script, and the loader, which then searches this folder,
  # an empty library that takes its symbols from the real one.
  file(GENERATE OUTPUT ${staged}/lib/libdnnl.so CONTENT "INPUT(../../../$<TARGET_LINKER_FILE_NAME:${library}>)\n")
  if(NOT STRIDEWISE_HAS_GLIBC)
    return()
  endif()
  set(soname ${c_soname})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "\n")
  add_library(stridewise_filter${major} SHARED ${PROJECT_BINARY_DIR}/empty.cpp)
  if(library STREQUAL stridewise)
    set(soname $<TARGET_SONAME_FILE_NAME:stridewise>)
  else()
    stridewise_export(stridewise_filter${major} c_exports.map)
  endif()
  set_target_properties(stridewise_filter${major} PROPERTIES NO_SONAME ON INSTALL_RPATH "")
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/filter${major}.args CONTENT "--filter=$ORIGIN/../../../${soname}")
  target_link_options(stridewise_filter${major} PRIVATE LINKER:@${PROJECT_BINARY_DIR}/filter${major}.args
    -nostartfiles LINKER:-z,noseparate-code)  # It has no code, and needs no pages for any.
  install(FILES $<TARGET_FILE:stridewise_filter${major}> DESTINATION ${prefix}/lib RENAME ${soname})
endfunction()

stridewise_dnnl_prefix(3.13.0 stridewise)
stridewise_dnnl_prefix(2.7.0 stridewise_c)
