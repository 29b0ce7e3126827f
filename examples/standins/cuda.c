// A STAND-IN for the NVIDIA driver, for machines with no GPU. It is not NVIDIA's code, and its
// "device" memory is host memory. Build it as libcuda.so.1, with any of:
//
//   -DSTANDIN_INIT=code       what cuInit returns
//   -DSTANDIN_CUDA=13000      the driver's CUDA version
//   -DSTANDIN_CAPABILITY=70   the compute capability, times ten
//   -DSTANDIN_DEVICES=1       the number of devices
//   -DSTANDIN_EXCLUSIVE       every device is in exclusive mode
//   -DSTANDIN_BUSY            they are, and another process has the first
//   -DSTANDIN_FULL            the first device has no memory left
//   -DSTANDIN_FREE_MIB=n      the first device has only this much memory left
//   -DSTANDIN_CRASH, -DSTANDIN_HANG   cuInit does so
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef STANDIN_INIT
#define STANDIN_INIT 0
#endif
#ifndef STANDIN_CUDA
#define STANDIN_CUDA 13000
#endif
#ifndef STANDIN_CAPABILITY
#define STANDIN_CAPABILITY 70
#endif
#ifndef STANDIN_DEVICES
#define STANDIN_DEVICES 1
#endif
#if defined STANDIN_EXCLUSIVE || defined STANDIN_BUSY
#define STANDIN_MODE 3
#else
#define STANDIN_MODE 0
#endif
#if defined STANDIN_FULL
#define STANDIN_FREE_MIB 0
#elif !defined STANDIN_FREE_MIB
#define STANDIN_FREE_MIB total_mib
#endif

enum {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  device_unavailable = 46,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
};
enum { total_mib = 16384, compute_mode = 20, capability_major = 75, capability_minor = 76 };
enum { block_threads = 1, block_shared_bytes = 8, processors = 16, processor_threads = 39 };

struct block {
  struct block* next;
  size_t size;
  double data[];
};

struct context {
  int users;
  struct block* blocks;
};

static int initialized;
static struct context contexts[STANDIN_DEVICES];
static struct context* current;

static int check_device(int device) {
  if (!initialized)
    return not_initialized;
  return device >= 0 && device < STANDIN_DEVICES ? success : invalid_device;
}

static int check_context(void) {
  return current && current->users > 0 ? success : invalid_context;
}

static int check_memory(unsigned long long address, size_t size) {
  if (check_context())
    return invalid_context;
  for (struct block* block = current->blocks; block; block = block->next)
    if (address >= (uintptr_t)block->data && address + size <= (uintptr_t)block->data + block->size)
      return success;
  return invalid_value;
}

static size_t free_bytes(void) {
  return (size_t)(current == contexts ? STANDIN_FREE_MIB : total_mib) << 20;
}

int cuInit(unsigned flags) {
#if defined STANDIN_CRASH
  raise(SIGSEGV);
#elif defined STANDIN_HANG
  for (;;)
    pause();
#endif
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  if (flags != 0)
    return invalid_value;
  if (STANDIN_INIT != 0)
    return STANDIN_INIT;
  if (visible && (visible[0] == '\0' || visible[0] == '-'))
    return no_device;
  initialized = 1;
  return success;
}

int cuDriverGetVersion(int* version) {
  *version = STANDIN_CUDA;
  return success;
}

int cuGetErrorName(int error, const char** name) {
  *name = error == out_of_memory        ? "CUDA_ERROR_OUT_OF_MEMORY"
          : error == device_unavailable ? "CUDA_ERROR_DEVICE_UNAVAILABLE"
                                        : NULL;
  return *name ? success : invalid_value;
}

// The driver's private interfaces. Recent NVRTC calls this without checking that it exists.
int cuGetExportTable(const void** table, const void* id) {
  (void)id;
  *table = NULL;
  return invalid_value;
}

int cuDeviceGetCount(int* count) {
  *count = STANDIN_DEVICES;
  return initialized ? success : not_initialized;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return check_device(ordinal);
}

int cuDeviceGetName(char* name, int size, int device) {
  if (size <= 0)
    return invalid_value;
  if (device == 0)
    snprintf(name, size, "CPU stand-in");
  else
    snprintf(name, size, "CPU stand-in %d", device);
  return check_device(device);
}

int cuDeviceGetUuid(unsigned char uuid[16], int device) {
  for (int at = 0; at < 16; ++at)
    uuid[at] = 0x11 * at + device;
  return check_device(device);
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute == compute_mode)
    *value = STANDIN_MODE;
  else if (attribute == capability_major)
    *value = STANDIN_CAPABILITY / 10;
  else if (attribute == capability_minor)
    *value = STANDIN_CAPABILITY % 10;
  else if (attribute == block_threads)
    *value = 1024;
  else if (attribute == block_shared_bytes)
    *value = 49152;
  else if (attribute == processors)
    *value = 80;
  else if (attribute == processor_threads)
    *value = 2048;
  else
    return invalid_value;
  return check_device(device);
}

int cuDevicePrimaryCtxRetain(struct context** context, int device) {
  if (check_device(device))
    return check_device(device);
#ifdef STANDIN_BUSY
  if (device == 0)
    return device_unavailable;
#endif
  *context = &contexts[device];
  ++contexts[device].users;
  return success;
}

int cuDevicePrimaryCtxRelease(int device) {
  if (check_device(device))
    return check_device(device);
  struct context* context = &contexts[device];
  if (context->users == 0)
    return invalid_context;
  for (--context->users; context->users == 0 && context->blocks;) {
    struct block* block = context->blocks;
    context->blocks = block->next;
    free(block);
  }
  return success;
}

int cuCtxSetCurrent(struct context* context) {
  current = context;
  return initialized ? success : not_initialized;
}

int cuCtxSynchronize(void) {
  return check_context();
}

int cuMemGetInfo_v2(size_t* available, size_t* total) {
  *available = free_bytes();
  *total = (size_t)total_mib << 20;
  return check_context();
}

int cuMemAlloc_v2(unsigned long long* address, size_t size) {
  if (check_context())
    return invalid_context;
  if (size == 0)
    return invalid_value;
  struct block* block = size <= free_bytes() ? malloc(sizeof *block + size) : NULL;
  if (!block)
    return out_of_memory;
  block->next = current->blocks;
  block->size = size;
  current->blocks = block;
  *address = (uintptr_t)block->data;
  return success;
}

int cuMemcpyHtoD_v2(unsigned long long to, const void* from, size_t size) {
  int status = check_memory(to, size);
  if (status == success)
    memcpy((void*)(uintptr_t)to, from, size);
  return status;
}

int cuMemcpyDtoH_v2(void* to, unsigned long long from, size_t size) {
  int status = check_memory(from, size);
  if (status == success)
    memcpy(to, (const void*)(uintptr_t)from, size);
  return status;
}
