// A STAND-IN for cuDNN, for machines with no GPU. It is not NVIDIA's code, and it convolves NCHW
// floats on the CPU in host memory. -DSTANDIN_MAJOR=7 -DSTANDIN_MINOR=6 set its version. With one
// of these, cudnnConvolutionForward
//
//   -DSTANDIN_WRONG   gets one element wrong
//   -DSTANDIN_IDLE    reports success and writes nothing
//   -DSTANDIN_ERROR   returns an error
//   -DSTANDIN_CRASH   dies of SIGSEGV
//   -DSTANDIN_HANG    never returns
//
// and with -DSTANDIN_ALGORITHM=n, that is the only algorithm that it supports.
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef STANDIN_MAJOR
#define STANDIN_MAJOR 7
#endif
#ifndef STANDIN_MINOR
#define STANDIN_MINOR 6
#endif

enum { success = 0, alloc_failed = 2, bad_param = 3, execution_failed = 8, not_supported = 9 };
enum { nchw = 0, single_precision = 0, flipped = 0, cross_correlation = 1, algorithm_count = 8 };
enum kind { context_kind = 0x5701, tensor_kind, filter_kind, convolution_kind };

// One type serves as every handle and descriptor. `kind` catches one passed in another's place.
struct object {
  enum kind kind;
  int n, c, h, w;
  int pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w, mode;
};

static int is(const struct object* object, enum kind kind) {
  return object && object->kind == kind;
}

static int create(struct object** object, enum kind kind) {
  if (!object)
    return bad_param;
  *object = calloc(1, sizeof **object);
  if (!*object)
    return alloc_failed;
  (*object)->kind = kind;
  return success;
}

static int set_shape(struct object* object, enum kind kind, int format, int type, int n, int c,
                     int h, int w) {
  if (!is(object, kind) || n < 1 || c < 1 || h < 1 || w < 1)
    return bad_param;
  *object = (struct object){.kind = kind, .n = n, .c = c, .h = h, .w = w};
  return format == nchw && type == single_precision ? success : not_supported;
}

size_t cudnnGetVersion(void) {
  return STANDIN_MAJOR * (STANDIN_MAJOR < 9 ? 1000 : 10000) + STANDIN_MINOR * 100;
}

const char* cudnnGetErrorString(int status) {
  switch (status) {
  case success:
    return "CUDNN_STATUS_SUCCESS";
  case alloc_failed:
    return "CUDNN_STATUS_ALLOC_FAILED";
  case bad_param:
    return "CUDNN_STATUS_BAD_PARAM";
  case execution_failed:
    return "CUDNN_STATUS_EXECUTION_FAILED";
  case not_supported:
    return "CUDNN_STATUS_NOT_SUPPORTED";
  default:
    return "CUDNN_UNKNOWN_STATUS";
  }
}

int cudnnCreate(struct object** handle) {
  return create(handle, context_kind);
}

int cudnnDestroy(struct object* handle) {
  if (!is(handle, context_kind))
    return bad_param;
  free(handle);
  return success;
}

int cudnnCreateTensorDescriptor(struct object** tensor) {
  return create(tensor, tensor_kind);
}

int cudnnCreateFilterDescriptor(struct object** filter) {
  return create(filter, filter_kind);
}

int cudnnCreateConvolutionDescriptor(struct object** convolution) {
  return create(convolution, convolution_kind);
}

int cudnnSetTensor4dDescriptor(struct object* tensor, int format, int type, int n, int c, int h,
                               int w) {
  return set_shape(tensor, tensor_kind, format, type, n, c, h, w);
}

int cudnnSetFilter4dDescriptor(struct object* filter, int type, int format, int k, int c, int h,
                               int w) {
  return set_shape(filter, filter_kind, format, type, k, c, h, w);
}

int cudnnSetConvolution2dDescriptor(struct object* convolution, int pad_h, int pad_w, int stride_h,
                                    int stride_w, int dilation_h, int dilation_w, int mode,
                                    int type) {
  if (!is(convolution, convolution_kind) || pad_h < 0 || pad_w < 0 || stride_h < 1 ||
      stride_w < 1 || dilation_h < 1 || dilation_w < 1 ||
      (mode != flipped && mode != cross_correlation))
    return bad_param;
  *convolution = (struct object){.kind = convolution_kind,
                                 .pad_h = pad_h,
                                 .pad_w = pad_w,
                                 .stride_h = stride_h,
                                 .stride_w = stride_w,
                                 .dilation_h = dilation_h,
                                 .dilation_w = dilation_w,
                                 .mode = mode};
  return type == single_precision ? success : not_supported;
}

static int output_size(int input, int filter, int pad, int stride, int dilation) {
  return 1 + (input + 2 * pad - ((filter - 1) * dilation + 1)) / stride;
}

int cudnnGetConvolutionForwardWorkspaceSize(struct object* handle, const struct object* x,
                                            const struct object* w, const struct object* how,
                                            const struct object* y, int algorithm, size_t* bytes) {
  if (!is(handle, context_kind) || !is(x, tensor_kind) || !is(w, filter_kind) ||
      !is(how, convolution_kind) || !is(y, tensor_kind) || how->stride_h == 0 || !bytes ||
      algorithm < 0 || algorithm >= algorithm_count)
    return bad_param;
  if (x->c != w->c || y->n != x->n || y->c != w->n ||
      y->h != output_size(x->h, w->h, how->pad_h, how->stride_h, how->dilation_h) ||
      y->w != output_size(x->w, w->w, how->pad_w, how->stride_w, how->dilation_w))
    return bad_param;
#ifdef STANDIN_ALGORITHM
  if (algorithm != STANDIN_ALGORITHM)
    return not_supported;
#endif
  *bytes = algorithm == 0 ? 0 : 256;
  return success;
}

static float convolve_at(const struct object* x, const float* image, const struct object* w,
                         const float* filter, const struct object* how, int row, int column) {
  int area = w->h * w->w;
  float sum = 0;
  for (int channel = 0; channel < w->c; ++channel)
    for (int tap = 0; tap < area; ++tap) {
      int from_row = row * how->stride_h - how->pad_h + tap / w->w * how->dilation_h;
      int from_column = column * how->stride_w - how->pad_w + tap % w->w * how->dilation_w;
      if (from_row >= 0 && from_row < x->h && from_column >= 0 && from_column < x->w)
        sum += image[(channel * x->h + from_row) * x->w + from_column] *
               filter[channel * area + (how->mode == flipped ? area - 1 - tap : tap)];
    }
  return sum;
}

int cudnnConvolutionForward(struct object* handle, const float* alpha, const struct object* x,
                            const float* images, const struct object* w, const float* filters,
                            const struct object* how, int algorithm, void* workspace, size_t bytes,
                            const float* beta, const struct object* y, float* result) {
  size_t needed = 0;
  int status = cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, how, y, algorithm, &needed);
  if (status != success)
    return status;
  if (!alpha || !beta || !images || !filters || !result || bytes < needed || (needed && !workspace))
    return bad_param;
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
  for (int image = 0; image < y->n; ++image)
    for (int filter = 0; filter < y->c; ++filter)
      for (int pixel = 0; pixel < y->h * y->w; ++pixel, ++result) {
        float sum =
            convolve_at(x, images + image * x->c * x->h * x->w, w,
                        filters + filter * w->c * w->h * w->w, how, pixel / y->w, pixel % y->w);
        *result = *alpha * sum + (*beta == 0 ? 0 : *beta * *result);
      }
#ifdef STANDIN_WRONG
  result[-1] += 1;
#endif
  return success;
}
