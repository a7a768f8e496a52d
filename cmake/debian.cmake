# `cpack` makes one Debian package, with the server, both libraries and the headers.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Inlay authors")
set(CPACK_PACKAGE_DESCRIPTION "Inlay speaks Redis's protocol and runs its commands, as a library or as a program.
This package holds inlay-server, the C and C++ libraries and their headers.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Only for building against the library.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libfmt-dev, liblzf-dev, libssl-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, redis-tools")
include(CPack)
