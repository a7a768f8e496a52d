include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS inlay inlay_gtest inlay_c inlay-server EXPORT inlay
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/inlay TYPE INCLUDE)
install(FILES LICENSE NOTICE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/inlay)
install(EXPORT inlay NAMESPACE inlay:: FILE inlay-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(package/inlay-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/inlay-config.cmake package/inlay-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/inlay-config.cmake
  ${PROJECT_BINARY_DIR}/package/inlay-config-version.cmake DESTINATION ${package_folder})

# Paths are relative to the .pc file, so that the prefix can be chosen late, or moved.
function(inlay_install_pkg_config name requires libs)
  file(RELATIVE_PATH includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/inlay.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
if(INLAY_TLS)
  set(tls_packages " libssl libcrypto")
endif()
inlay_install_pkg_config(inlay "fmt liblzf${tls_packages}" "-linlay -pthread -lm")
inlay_install_pkg_config(inlay-c "" -linlay-c)
