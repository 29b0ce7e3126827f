# What is installed beside the programs, and the tarball and .deb that CPack makes of it all.

# The manual page and completions are printed by the command itself.
function(cudashim_print file)
  get_filename_component(folder ${file} DIRECTORY)
  set(output ${PROJECT_BINARY_DIR}/${file})
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/${folder}
    COMMAND cudashim ${ARGN} > ${output}
    DEPENDS cudashim)
  install(FILES ${output} DESTINATION ${folder})
  set(printed_files ${printed_files} ${output} PARENT_SCOPE)
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No CMAKE_CROSSCOMPILING_EMULATOR: the manual page and completions are left out")
else()
  cudashim_print(share/man/man1/cudashim.1 manual)
  cudashim_print(share/bash-completion/completions/cudashim completion bash)
  cudashim_print(share/zsh/site-functions/_cudashim completion zsh)
  add_custom_target(manual ALL DEPENDS ${printed_files})
  foreach(user product report-tests)
    if(TARGET ${user})
      add_dependencies(${user} manual)
    endif()
  endforeach()
endif()
install(FILES LICENSE packaging/NOTICE DESTINATION share/doc/cudashim)

if(SKBUILD)
  # A wheel cannot hold a link, and a copy of the shim there would not find its helper.
  install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/cudashim")]])
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Explains and repairs missing CUDA libraries and tools")
set(CPACK_PACKAGE_CONTACT "The cudashim project")
set(CPACK_PACKAGE_FILE_NAME cudashim-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# The .deb installs below /usr, and the loader searches /usr/lib by default.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "A preloaded shim says which CUDA library or tool a program could not find,
who asked for it and why. It can redirect to another installed version.")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
else()
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE amd64)
endif()
# The package needs the glibc that it was built against.
set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/glibc_version.c)
file(WRITE ${probe} "#include <features.h>\nglibc __GLIBC__ __GLIBC_MINOR__\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P ${probe} OUTPUT_VARIABLE expanded)
if(expanded MATCHES "glibc ([0-9]+) ([0-9]+)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})")
endif()
include(CPack)
