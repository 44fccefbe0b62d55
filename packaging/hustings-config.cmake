include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(OpenSSL 3)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/hustings-targets.cmake)
