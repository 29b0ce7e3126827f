// Under `cudashim run`, a linker, compiler or build script that exits with an error tells the
// helper its arguments. It does so itself, since its temporary files are gone soon after.
#pragma once

namespace cudashim::shim {

// Call it when the process starts. A step that succeeds pays only for a copy of its arguments.
void watch_build_step(char** argv, bool is_job);

} // namespace cudashim::shim
