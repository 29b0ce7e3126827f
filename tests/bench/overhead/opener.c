// For each byte of input, does some loads and prints the nanoseconds that they took.
//
//   opener               Opens and closes a small library 20 times, by the clock.
//   opener FOLDER COUNT  Opens FOLDER/0.so and so on in a new process, by its CPU time.
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int open_and_close(void) {
  long start = now(CLOCK_MONOTONIC);
  for (int round = 0; round < 20; ++round) {
    void* plugin = dlopen("liboverhead_plugin.so", RTLD_NOW);
    if (!plugin || dlclose(plugin) != 0)
      return 1;
  }
  printf("%ld\n", (now(CLOCK_MONOTONIC) - start) / 20);
  return fflush(stdout);
}

static int open_many(const char* folder, long count) {
  int status = 1;
  if (fork() != 0)
    return wait(&status) < 0 || status != 0;
  long start = now(CLOCK_PROCESS_CPUTIME_ID);
  for (long number = 0; number < count; ++number) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%ld.so", folder, number);
    if (!dlopen(path, RTLD_NOW))
      _exit(1);
  }
  printf("%ld\n", now(CLOCK_PROCESS_CPUTIME_ID) - start);
  _exit(fflush(stdout));
}

int main(int count, char** words) {
  while (getchar() != EOF)
    if (count == 3 ? open_many(words[1], strtol(words[2], NULL, 10)) : open_and_close())
      return 1;
  return 0;
}
