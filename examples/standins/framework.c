// A STAND-IN for a framework's core library, which fails in the two ways that TensorFlow does. It
// is linked to one version of cuBLAS, and it starts ptxas without saying so. It hands cuBLAS host
// memory, so it works with the stand-in cuBLAS only.
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

extern char** environ;

int cublasCreate_v2(void** handle);
int cublasDestroy_v2(void* handle);
int cublasSgemm_v2(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                   const float* alpha, const float* a, int a_stride, const float* b, int b_stride,
                   const float* beta, float* c, int c_stride);

// y = A x, or its transpose times x, for a column-major A.
int framework_multiply(int transpose, int rows, int columns, const float* a, const float* x,
                       float* y) {
  const float one = 1, zero = 0;
  int m = transpose ? columns : rows, k = transpose ? rows : columns;
  void* handle;
  int status = cublasCreate_v2(&handle);
  if (status != 0)
    return status;
  status = cublasSgemm_v2(handle, transpose, 0, m, 1, k, &one, a, rows, x, k, &zero, y, m);
  cublasDestroy_v2(handle);
  return status;
}

int framework_compile(char* ptx, char* cubin) {
  char* arguments[] = {"ptxas", "-arch=sm_70", ptx, "-o", cubin, NULL};
  pid_t child;
  int status = posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ);
  if (status != 0)
    fprintf(stderr, "Start cannot spawn child process: %s\n", strerror(status));
  else
    waitpid(child, &status, 0);
  return status;
}
