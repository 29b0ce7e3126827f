// What sets a family or a tool apart, for the rows of families.def. The shim includes this too.
#pragma once

namespace cudashim::trait {

enum : unsigned {
  none = 0,
  kernel = 1 << 0,          // The smoke runner tests it with run_ID.
  compiler = 1 << 1,        // The smoke runner tests it with open_ID.
  contested = 1 << 2,       // Packages bring their own copies, and the first one loaded serves all.
  toolkit_numbers = 1 << 3, // Its version is the toolkit's. (cuBLAS 11.4 came with CUDA 11.2.)
  build_number = 1 << 4,    // Its packages add a fourth number that its files lack.
  soname_numbers = 1 << 5,  // It has its own releases, and its packages have the soname's number.
  minor_wheels = 1 << 6,    // A soname with a minor has a wheel of that number.
  opens_parts = 1 << 7,     // The main library opens the others by name.
  opens_blas = 1 << 8,      // It opens cuBLAS and cuBLASLt by name.
  checked_minor = 1 << 9,   // Frameworks refuse another major, or an older minor.
  makes_ptx = 1 << 10,      // The driver must know the PTX of its release.
  states_cuda = 1 << 11,    // Its text names its CUDA, as in "2.28.9+cuda13.0".
  links_runtime = 1 << 12,  // A tool whose output needs the runtime of its own major.
  separate_parts = 1 << 20, // Programs call each of its libraries, and each has its own smoke run.
};

} // namespace cudashim::trait
