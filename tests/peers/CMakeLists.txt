find_package(Java 17 REQUIRED COMPONENTS Development)
include(UseJava)
# Debian's jars name the jars that they need.
find_jar(CURATOR_JAR curator-recipes)
find_jar(SLF4J_NOP_JAR slf4j-nop)

add_jar(java_peers SOURCES CuratorRole.java JavaPeers.java RaceRole.java Role.java
        INCLUDE_JARS ${CURATOR_JAR})
get_target_property(peers_jar java_peers JAR_FILE)

add_library(hustings_test_peers STATIC peer.cpp)
target_link_libraries(hustings_test_peers PUBLIC hustings_test_support)
target_compile_definitions(hustings_test_peers PRIVATE
  JAVA_PEERS="${peers_jar}:${SLF4J_NOP_JAR}:${CURATOR_JAR}"
  KAZOO_PEERS="${CMAKE_CURRENT_SOURCE_DIR}/kazoo_peers.py")
add_dependencies(hustings_test_peers java_peers)
