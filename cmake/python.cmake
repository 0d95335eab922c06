# The extension module, stridewise._core. It uses the shared library that is installed beside it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/bindings/*.cpp)
# NO_EXTRAS leaves out link-time optimisation, which would compile every binding again at each link.
pybind11_add_module(_core NO_EXTRAS OPT_SIZE ${binding_sources})
stridewise_configure(_core)
target_link_libraries(_core PRIVATE stridewise)
stridewise_export(_core python_exports.map)
set_target_properties(_core PROPERTIES EXPORT_COMPILE_COMMANDS ON
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${CMAKE_INSTALL_LIBDIR})
# It includes the system's headers, whose macros would reach the other files.
set_source_files_properties(${PROJECT_SOURCE_DIR}/csrc/bindings/machine.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Most of a binding's compile time goes on pybind11's templates, which files compiled together share.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
install(TARGETS _core DESTINATION .)
