# Keeps the folders of the source apart. No folder is on the include path itself. Each is reached
# through a link of its own, so a target can include only the folders that it is given.

# An interface target `${name}_headers`, with which `#include "PATH/x.h"` finds FOLDER/x.h.
function(cudashim_headers name path folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(parent ${root}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${path} SYMBOLIC)
  add_library(${name}_headers INTERFACE)
  target_include_directories(${name}_headers INTERFACE ${root})
endfunction()

# The object library `${folder}_layer` of tools/FOLDER. It sees the folders named after it, and
# those that they see.
function(cudashim_layer folder)
  cudashim_headers(${folder} ${folder} tools/${folder})
  foreach(below ${ARGN})
    target_link_libraries(${folder}_headers INTERFACE ${below}_headers)
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(${folder}_layer OBJECT ${sources})
  target_link_libraries(${folder}_layer PRIVATE ${folder}_headers)
  set_target_properties(${folder}_layer PROPERTIES UNITY_BUILD ${CUDASHIM_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(CUDASHIM_UNITY)
    target_precompile_headers(${folder}_layer REUSE_FROM parsed_headers)
  endif()
endfunction()

cudashim_headers(shared shim/shared shim/shared)
cudashim_headers(shim shim shim)
cudashim_headers(tests tests tests)
