// version FAMILY PATH: prints the version that the library itself reports. It needs no GPU.
#include <dlfcn.h>
#include <stdio.h>

static void* library;

static void* function(const char* family, const char* ending) {
  char name[64];
  snprintf(name, sizeof name, "%s%s", family, ending);
  return dlsym(library, name);
}

int main(int argc, char** argv) {
  if (argc != 3 || !(library = dlopen(argv[2], RTLD_LAZY)))
    return 1;
  int (*property)(int, int*) = function(argv[1], "GetProperty");
  int (*of_compiler)(int*, int*) = function(argv[1], "Version");
  int (*of_runtime)(int*) = function("cudaRuntime", "GetVersion");
  int (*of_nccl)(int*) = function("nccl", "GetVersion");
  const int* (*of_npp)(void) = function("npp", "GetLibVersion");
  int major = 0, minor = 0, patch = 0;
  if (property && !property(0, &major) && !property(1, &minor) && !property(2, &patch))
    printf("%d.%d.%d\n", major, minor, patch);
  else if (of_compiler && !of_compiler(&major, &minor))
    printf("%d.%d\n", major, minor);
  else if (of_nccl && !of_nccl(&major))
    printf("%d.%d.%d\n", major / 10000, major / 100 % 100, major % 100);
  else if (of_npp)
    printf("%d.%d.%d\n", of_npp()[0], of_npp()[1], of_npp()[2]);
  else if (of_runtime && !of_runtime(&major))
    printf("%d.%d\n", major / 1000, major % 1000 / 10);
  return 0;
}
