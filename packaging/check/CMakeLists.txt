# Somebody else's project, for scripts/check-install to copy out of the checkout and build.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(REPOSITORY)
  set(settings CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_CXX_VISIBILITY_PRESET
               CMAKE_POSITION_INDEPENDENT_CODE CMAKE_RUNTIME_OUTPUT_DIRECTORY CPACK_GENERATOR)
  foreach(name IN LISTS settings)
    set(earlier_${name} "${${name}}")
  endforeach()

  include(FetchContent)
  FetchContent_Declare(hustings GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(hustings)

  foreach(name IN LISTS settings)
    if(NOT "${${name}}" STREQUAL "${earlier_${name}}")
      message(FATAL_ERROR "Hustings changed ${name}")
    endif()
  endforeach()
  set(libraries hustings)
else()
  find_package(hustings 0.1 REQUIRED)
  set(libraries hustings shared)
endif()

foreach(library IN LISTS libraries)
  add_executable(with_${library} consumer.cpp)
  target_link_libraries(with_${library} PRIVATE hustings::${library} hustings::testkit)
endforeach()
