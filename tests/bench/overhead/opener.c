// For each byte of input, opens and closes a small library 20 times and prints the nanoseconds.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void) {
  while (getchar() != EOF) {
    long start = now();
    for (int round = 0; round < 20; ++round) {
      void* plugin = dlopen("liboverhead_plugin.so", RTLD_NOW);
      if (!plugin || dlclose(plugin) != 0)
        return 1;
    }
    printf("%ld\n", (now() - start) / 20);
    fflush(stdout);
  }
  return 0;
}
