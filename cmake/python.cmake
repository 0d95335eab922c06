# The extension module, stridewise._core. It uses the shared library that is installed beside it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/csrc/bindings/*.cpp)
# NO_EXTRAS leaves out link-time optimisation, which would compile every binding again at each link.
pybind11_add_module(_core NO_EXTRAS OPT_SIZE ${binding_sources})
stridewise_configure(_core)
target_link_libraries(_core PRIVATE stridewise)
set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR} EXPORT_COMPILE_COMMANDS ON)
set(python_exports ${PROJECT_SOURCE_DIR}/cmake/python_exports.map)
target_link_options(_core PRIVATE LINKER:--version-script=${python_exports})
set_target_properties(_core PROPERTIES LINK_DEPENDS ${python_exports})
# Most of a binding's compile time goes on pybind11's templates, which files compiled together share.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
install(TARGETS _core DESTINATION .)
