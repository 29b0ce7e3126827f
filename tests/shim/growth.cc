// The shim's work for a load does not grow with the number of objects in the process.
#include "tests/shim/fixtures.h"

using namespace cudashim;
using namespace cudashim::test;

namespace {

// many/1000.so and so on. The loader would take links for one file.
void make_libraries(const Sandbox& box, int count) {
  std::string one = box.compile("one.so", "int one;", {"-shared", "-nostdlib", "-s"});
  std::string bytes = text_in(one, 1 << 20);
  for (int number = 1000; number < 1000 + count; ++number)
    box.write(cat("many/", number, ".so"), bytes);
}

} // namespace

#ifdef __x86_64__ // Only there can a program count its own instructions.
TEST_CASE("a load takes as many instructions among 2,000 objects as among 20") {
  Sandbox box;
  make_libraries(box, 2000);
  // It stands behind the shim, and keeps the loader's own work out of the count.
  std::string pause = box.compile("libpause.so", R"(#define _GNU_SOURCE
      #include <dlfcn.h>
      __attribute__((weak)) int set_counting(int);
      void* dlopen(const char* name, int mode) {
        int before = set_counting ? set_counting(0) : 0;
        void* handle = ((void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen"))(name, mode);
        if (before)
          set_counting(1);
        return handle;
      })",
                                  {"-shared", "-fPIC", "-ldl", "-w"});
  std::string counter = box.program("counter", R"(#include <dlfcn.h>
      #include <signal.h>
      #include <stdio.h>
      #include <stdlib.h>
      #include <x86intrin.h>
      static volatile long steps;
      static void step(int number) { ++steps; }
      // With the trap flag set, each instruction raises SIGTRAP.
      int set_counting(int on) {
        static int counting;
        int before = counting;
        __writeeflags((__readeflags() & ~256) | (counting = on) << 8);
        return before;
      }
      static void load(int number, int counted) {
        char name[32];
        sprintf(name, "many/%d.so", number);
        steps = 0;
        set_counting(counted);
        void* handle = dlopen(name, RTLD_NOW);
        set_counting(0);
        if (!handle)
          exit(1);
        if (counted)
          printf("%ld ", steps);
      }
      int main(void) {
        signal(SIGTRAP, step);
        for (int number = 1000; number < 3000; ++number) {
          int counted = number == 1020 || number == 2999;
          load(number, counted);
          if (counted)
            load(number == 1020 ? 1010 : 2500, 1);
        }
      })",
                                    {"-rdynamic", "-mno-red-zone"});
  std::string preloads = cat("LD_PRELOAD=", shim_path(), ':', pause);
  for (const Run& run : {box.run({"/usr/bin/env", preloads, counter}),
                         box.cudashim({"run", "--", "/usr/bin/env", preloads, counter})}) {
    INFO("a new and an old object, first early and then late: " << run.out << run.err);
    REQUIRE(run.status == 0);
    Strings counts = split(trim(run.out), ' ');
    REQUIRE(counts.size() == 4);
    CHECK(std::stol(counts[0]) > std::stol(counts[1]) + 100); // The shim's look is in the count.
    // Fuller tables cost a little, but less than one instruction for each object.
    CHECK(std::stol(counts[2]) < std::stol(counts[0]) + 1500);
    CHECK(std::stol(counts[3]) < std::stol(counts[1]) + 1500);
  }
}
#endif

TEST_CASE("new objects are looked at while other threads close theirs") {
  Sandbox box;
  make_libraries(box, 400);
  std::string job = box.program("job", R"(#include <dlfcn.h>
      #include <pthread.h>
      #include <stdio.h>
      #include <stdlib.h>
      void* work(void* first) {
        for (long round = 0; round < 500; ++round) {
          char name[32];
          sprintf(name, "many/%ld.so", 1000 + ((long)first * 50 + round) % 400);
          void* handle = dlopen(name, RTLD_NOW);
          if (!handle || dlclose(handle) != 0)
            exit(1);
        }
        return 0;
      }
      int main(void) {
        pthread_t threads[8];
        for (long index = 0; index < 8; ++index)
          pthread_create(threads + index, 0, work, (void*)index);
        for (int index = 0; index < 8; ++index)
          pthread_join(threads[index], 0);
      })",
                                {"-pthread"});
  CHECK(box.observed({job}).status == 0);
  CHECK(box.cudashim({"run", "--", job}).status == 0);
}
