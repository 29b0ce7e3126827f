// The STAND-IN for cuBLASLt, with the bias and the choice of an algorithm that the network uses.
#define cublasLtMatmul plain_matmul
#include "../../fixtures/standins/cublasLt.c"
#undef cublasLtMatmul

enum { epilogue_attribute = 7, bias_attribute = 8, add_bias = 4, algorithm_mark = 0x51 };
enum { workspace_attribute = 1, first_alignment_attribute = 5, last_alignment_attribute = 8 };

static uint32_t epilogue, alignment = 256;
static const float* bias;

static const void *own_operation = &operation, *own_wish;

int cublasLtMatmulDescInit_internal(void* how, size_t size, int compute_type, int scale_type) {
  REQUIRE(size >= 64 && compute_type == 68 && scale_type == 0);
  own_operation = how;
  return 0;
}

int cublasLtMatrixLayoutInit_internal(struct layout* layout, size_t size, int type, uint64_t rows,
                                      uint64_t columns, int64_t stride) {
  REQUIRE(size >= sizeof *layout && type == 0 && stride >= (int64_t)rows);
  *layout = (struct layout){rows, columns, stride};
  return 0;
}

int cublasLtMatmulPreferenceInit_internal(void* wish, size_t size) {
  REQUIRE(size >= 64);
  own_wish = wish;
  return 0;
}

int cublasLtMatmulDescSetAttribute(void* how, int attribute, const void* value, size_t size) {
  REQUIRE(how == own_operation && ((attribute == epilogue_attribute && size == sizeof epilogue) ||
                                   (attribute == bias_attribute && size == sizeof bias)));
  memcpy(attribute == bias_attribute ? (void*)&bias : &epilogue, value, size);
  return 0;
}

int cublasLtMatmulPreferenceSetAttribute(void* wish, int attribute, const void* value,
                                         size_t size) {
  REQUIRE(wish == own_wish);
  if (attribute == workspace_attribute)
    return size == sizeof(uint64_t) ? 0 : invalid;
  REQUIRE(attribute >= first_alignment_attribute && attribute <= last_alignment_attribute &&
          size == sizeof alignment);
  memcpy(&alignment, value, size);
  return 0;
}

int cublasLtMatmulAlgoGetHeuristic(void* handle, void* how, void* in_a, void* in_b, void* in_c,
                                   void* in_d, void* wish, int wanted, uint64_t* result,
                                   int* found) {
  REQUIRE(handle == &stateless && how == own_operation && in_a && in_b && in_c && in_d &&
          wish == own_wish && wanted > 0);
  *result = algorithm_mark;
  *found = 1;
  return 0;
}

int cublasLtMatmul(void* handle, void* how, const float* alpha, const float* a,
                   const struct layout* in_a, const float* b, const struct layout* in_b,
                   const float* beta, const float* c, const struct layout* in_c, float* d,
                   const struct layout* in_d, const uint64_t* algorithm, void* workspace,
                   size_t bytes, void* stream) {
  REQUIRE(how == own_operation);
  REQUIRE(!algorithm ||
          (*algorithm == algorithm_mark &&
           ((uintptr_t)a | (uintptr_t)b | (uintptr_t)d | (uintptr_t)bias) % alignment == 0));
  int status = plain_matmul(handle, &operation, alpha, a, in_a, b, in_b, beta, c, in_c, d, in_d,
                            NULL, workspace, bytes, stream);
  for (size_t at = 0; epilogue == add_bias && at < in_d->rows * in_d->columns; ++at)
    d[at / in_d->rows * in_d->stride + at % in_d->rows] += bias[at % in_d->rows];
  return status;
}
