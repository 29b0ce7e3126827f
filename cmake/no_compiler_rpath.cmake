# conda's GCC adds its own lib folder to the run path of all that it links. cudashim must not take
# libraries from an environment, which may be what is broken, so that part of its specs is overridden.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=specs
  OUTPUT_VARIABLE specs_file OUTPUT_STRIP_TRAILING_WHITESPACE)
if(IS_ABSOLUTE "${specs_file}" AND EXISTS "${specs_file}")
  file(READ ${specs_file} specs)
  string(REGEX MATCH "\\*link_command:(\n[^\n]+)+" link_command "${specs}")
  string(REGEX REPLACE "%{!static:-rpath [^}]*}" "" plain_command "${link_command}")
  if(NOT plain_command STREQUAL link_command)
    file(WRITE ${PROJECT_BINARY_DIR}/no-rpath.specs "${plain_command}\n\n")
    add_link_options(-specs=${PROJECT_BINARY_DIR}/no-rpath.specs)
  endif()
endif()
