// opener               For each byte of input, opens and closes a small library 20 times, and
// prints
//                      the nanoseconds that one of those took.
// opener FOLDER COUNT  Opens FOLDER/0.so and so on.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int open_and_close(void) {
  long start = now();
  for (int round = 0; round < 20; ++round) {
    void* plugin = dlopen("liboverhead_plugin.so", RTLD_NOW);
    if (!plugin || dlclose(plugin) != 0)
      return 1;
  }
  printf("%ld\n", (now() - start) / 20);
  return fflush(stdout);
}

static int open_many(const char* folder, long count) {
  for (long number = 0; number < count; ++number) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%ld.so", folder, number);
    if (!dlopen(path, RTLD_NOW))
      return 1;
  }
  return 0;
}

int main(int count, char** words) {
  if (count == 3) // Sorting thousands of destructors would only dilute the figure.
    _exit(open_many(words[1], strtol(words[2], NULL, 10)));
  while (getchar() != EOF)
    if (open_and_close())
      return 1;
  return 0;
}
