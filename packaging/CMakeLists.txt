include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The components are named after the Debian packages that they become.
set(shared_package libhustings${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set(packages ${shared_package} libhustings-dev)
set(cmake_directory ${CMAKE_INSTALL_LIBDIR}/cmake/hustings)

set_target_properties(hustings_testkit PROPERTIES EXCLUDE_FROM_ALL OFF)
add_custom_target(hustings_installed_files DEPENDS hustings hustings_shared hustings_testkit)

install(TARGETS hustings hustings_shared hustings_testkit EXPORT hustings-targets
  ARCHIVE COMPONENT libhustings-dev
  LIBRARY COMPONENT ${shared_package} NAMELINK_COMPONENT libhustings-dev
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/hustings ../testkit/include/hustings
  TYPE INCLUDE COMPONENT libhustings-dev)

install(EXPORT hustings-targets NAMESPACE hustings::
  DESTINATION ${cmake_directory} COMPONENT libhustings-dev)
write_basic_package_version_file(hustings-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES hustings-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/hustings-config-version.cmake
  DESTINATION ${cmake_directory} COMPONENT libhustings-dev)

# Relative to the file itself, so that the prefix may change after configuring.
file(RELATIVE_PATH pkgconfig_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(sasl_module "")
if(HUSTINGS_SASL)
  set(sasl_module libsasl2)
endif()
configure_file(hustings.pc.in hustings.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hustings.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT libhustings-dev)

if(HUSTINGS_COMMAND)
  list(APPEND packages hustings)
  add_dependencies(hustings_installed_files hustings_command)
  install(TARGETS hustings_command COMPONENT hustings)
  install(FILES completion.bash RENAME hustings
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT hustings)
  install(FILES hustings@.service DESTINATION lib/systemd/system COMPONENT hustings)
  install(FILES alerts.yml kubernetes.yaml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/hustings COMPONENT hustings)
  install(DIRECTORY ../docs/ TYPE DOC COMPONENT hustings)
endif()

if(HUSTINGS_COMMAND AND NOT CMAKE_CROSSCOMPILING)
  set(manual ${CMAKE_CURRENT_BINARY_DIR}/hustings.1.gz)
  add_custom_command(OUTPUT ${manual}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-manual $<TARGET_FILE:hustings_command> ${manual}
    DEPENDS hustings_command write-manual manual.awk VERBATIM)
  add_custom_target(hustings_manual ALL DEPENDS ${manual})
  add_dependencies(hustings_installed_files hustings_manual)
  install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT hustings)
endif()

foreach(package IN LISTS packages)
  install(FILES ../LICENSE RENAME copyright
    DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${package} COMPONENT ${package})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(debian.cmake)
  # scripts/check-install builds it elsewhere; this tells the linter how it is compiled.
  add_executable(consumer EXCLUDE_FROM_ALL check/consumer.cpp)
  target_link_libraries(consumer PRIVATE hustings::hustings hustings::testkit)
endif()
