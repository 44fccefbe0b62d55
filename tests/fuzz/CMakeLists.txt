option(HUSTINGS_FUZZ "Link the fuzz targets with libFuzzer, as scripts/fuzz does" OFF)

# Without libFuzzer a target is still compiled, so that it keeps up with the code it tests.
function(hustings_fuzzer name layer)
  if(HUSTINGS_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE ${layer})
endfunction()

hustings_fuzzer(connect_string hustings_text)
hustings_fuzzer(frames hustings_session)
