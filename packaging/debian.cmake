set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Hustings maintainers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# debian_package(NAME FIELD VALUE...) sets the control fields of one component's package.
function(debian_package name)
  string(TOUPPER ${name} component)
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${name} PARENT_SCOPE)
  while(ARGN)
    list(POP_FRONT ARGN field value)
    set(CPACK_DEBIAN_${component}_${field} ${value} PARENT_SCOPE)
  endwhile()
endfunction()

set(development "${shared_package} (= ${PROJECT_VERSION}), libfmt-dev, libssl-dev")
if(HUSTINGS_SASL)
  string(APPEND development ", libsasl2-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libsasl2-modules)
endif()

debian_package(hustings
  DESCRIPTION "The hustings command runs a program on one host at a time, with failover."
  PACKAGE_SECTION admin
  PACKAGE_SUGGESTS "zookeeper, libsasl2-modules-gssapi-mit")
debian_package(${shared_package}
  DESCRIPTION "The shared C++ library."
  PACKAGE_SECTION libs
  PACKAGE_SUGGESTS libsasl2-modules-gssapi-mit)
debian_package(libhustings-dev
  DESCRIPTION "Headers, the static library, the test kit, and files for CMake and pkg-config."
  PACKAGE_SECTION libdevel
  PACKAGE_DEPENDS ${development}
  PACKAGE_SUGGESTS zookeeper)

include(CPack)
