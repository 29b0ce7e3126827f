// A STAND-IN for cuBLAS, for machines with no GPU. It is not NVIDIA's code, and it multiplies on
// the CPU in host memory. -DSTANDIN_MAJOR=9 -DSTANDIN_MINOR=2 set its version. With one of these,
// cublasSgemm_v2
//
//   -DSTANDIN_WRONG   gets one element wrong
//   -DSTANDIN_IDLE    reports success and writes nothing
//   -DSTANDIN_ERROR   returns an error
//   -DSTANDIN_CRASH   dies of SIGSEGV
//   -DSTANDIN_HANG    never returns
//
// and with -DSTANDIN_NO_HANDLE, cublasCreate_v2 fails.
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

#ifndef STANDIN_MAJOR
#define STANDIN_MAJOR 9
#endif
#ifndef STANDIN_MINOR
#define STANDIN_MINOR 2
#endif

enum { success = 0, not_initialized = 1, invalid_value = 7, execution_failed = 13 };
enum { as_stored = 0, conjugate_transposed = 2 };

// Every handle is the address of this.
static char context;

int cublasCreate_v2(void** handle) {
#ifdef STANDIN_NO_HANDLE
  *handle = NULL;
#else
  *handle = &context;
#endif
  return *handle ? success : not_initialized;
}

int cublasDestroy_v2(void* handle) {
  return handle == &context ? success : not_initialized;
}

int cublasGetProperty(int property, int* value) {
  const int parts[] = {STANDIN_MAJOR, STANDIN_MINOR, 0};
  if (property < 0 || property > 2 || !value)
    return invalid_value;
  *value = parts[property];
  return success;
}

int cublasGetVersion_v2(void* handle, int* version) {
  (void)handle;
  if (!version)
    return invalid_value;
  *version = STANDIN_MAJOR < 10    ? STANDIN_MAJOR * 1000 + STANDIN_MINOR * 10
             : STANDIN_MAJOR == 10 ? STANDIN_MAJOR * 1000 + STANDIN_MINOR * 100
                                   : STANDIN_MAJOR * 10000 + STANDIN_MINOR * 100;
  return success;
}

static int valid(const float* matrix, int operation, int rows, int columns, int stride) {
  return matrix && operation >= as_stored && operation <= conjugate_transposed && rows >= 0 &&
         columns >= 0 && stride >= 1 && stride >= (operation == as_stored ? rows : columns);
}

static float element(const float* matrix, int operation, size_t row, size_t column, int stride) {
  return operation == as_stored ? matrix[column * stride + row] : matrix[row * stride + column];
}

int cublasSgemm_v2(void* handle, int a_operation, int b_operation, int m, int n, int k,
                   const float* alpha, const float* a, int a_stride, const float* b, int b_stride,
                   const float* beta, float* c, int c_stride) {
  if (handle != &context)
    return not_initialized;
  if (!alpha || !beta || !valid(a, a_operation, m, k, a_stride) ||
      !valid(b, b_operation, k, n, b_stride) || !valid(c, as_stored, m, n, c_stride))
    return invalid_value;
#if defined STANDIN_IDLE
  return success;
#elif defined STANDIN_ERROR
  return execution_failed;
#elif defined STANDIN_CRASH
  raise(SIGSEGV);
#elif defined STANDIN_HANG
  for (;;)
    pause();
#endif
  for (int column = 0; column < n; ++column)
    for (int row = 0; row < m; ++row) {
      float sum = 0;
      for (int at = 0; at < k; ++at)
        sum += element(a, a_operation, row, at, a_stride) *
               element(b, b_operation, at, column, b_stride);
      float* result = &c[(size_t)column * c_stride + row];
      *result = *alpha * sum + (*beta == 0 ? 0 : *beta * *result);
#ifdef STANDIN_WRONG
      *result += row == m - 1 && column == n - 1;
#endif
    }
  return success;
}
