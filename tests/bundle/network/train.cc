// Trains the network on the GPU, and compares its losses and final weights with the CPU's.
#include "first_call.h"
#include "kernels.h"
#include "reference.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cudnn.h>
#include <numeric>

namespace bundle {
namespace {

// Single precision differs from the reference by about 1e-7. This leaves room for TF32 as well.
constexpr double tolerance = 1e-3;
constexpr size_t workspace_bytes = 32 << 20;
constexpr float one = 1, zero = 0;

// Success is 0 in all four libraries.
void check(int status, const char* call) {
  if (status == 0)
    return;
  printf("%s returned %d\n", call, status);
  exit(1);
}

#define CALL(function, ...) check(function(__VA_ARGS__), #function)
// A kernel's fault shows only when it has ended.
#define LAUNCH(kernel, ...)                                                                        \
  (kernel(__VA_ARGS__), check(cudaGetLastError(), "the launch of " #kernel),                       \
   check(cudaDeviceSynchronize(), "the wait for " #kernel))

template <typename T>
T* upload(const std::vector<T>& values) {
  T* copy = nullptr;
  CALL(cudaMalloc, &copy, values.size() * sizeof(T));
  CALL(cudaMemcpy, copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

Doubles download(const float* from, size_t count) {
  std::vector<float> values(count);
  CALL(cudaMemcpy, values.data(), from, count * sizeof(float), cudaMemcpyDeviceToHost);
  return {values.begin(), values.end()};
}

// Filled with a value that spoils the result if it is never overwritten.
float* output(size_t count) {
  return upload(std::vector<float>(count, 100));
}

void* make_workspace() {
  void* workspace = nullptr;
  CALL(cudaMalloc, &workspace, workspace_bytes);
  return workspace;
}

class Convolution {
public:
  Convolution() {
    CALL(cudnnCreate, &cudnn_);
    CALL(cudnnCreateTensorDescriptor, &in_);
    CALL(cudnnCreateTensorDescriptor, &out_);
    CALL(cudnnCreateFilterDescriptor, &filter_);
    CALL(cudnnCreateConvolutionDescriptor, &how_);
    constexpr auto order = CUDNN_TENSOR_NCHW;
    constexpr auto type = CUDNN_DATA_FLOAT;
    CALL(cudnnSetTensor4dDescriptor, in_, order, type, images, channels, height, width);
    CALL(cudnnSetTensor4dDescriptor, out_, order, type, images, filters, height, width);
    CALL(cudnnSetFilter4dDescriptor, filter_, type, order, filters, channels, 3, 3);
    CALL(cudnnSetConvolution2dDescriptor, how_, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, type);
    CALL(cudnnSetConvolutionMathType, how_, CUDNN_FMA_MATH); // No TF32.
  }

  // cuDNN may decline an algorithm, so each of these has a second one.

  void forward(const float* pixels, const float* weights, float* hidden) {
    auto run = [&](cudnnConvolutionFwdAlgo_t algorithm) {
      return cudnnConvolutionForward(cudnn_, &one, in_, pixels, filter_, weights, how_, algorithm,
                                     workspace_, workspace_bytes, &zero, out_, hidden);
    };
    if (run(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) != CUDNN_STATUS_SUCCESS)
      check(run(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM), "cudnnConvolutionForward");
  }

  void backward(const float* pixels, const float* slopes, float* gradient) {
    auto run = [&](cudnnConvolutionBwdFilterAlgo_t algorithm) {
      return cudnnConvolutionBackwardFilter(cudnn_, &one, in_, pixels, out_, slopes, how_,
                                            algorithm, workspace_, workspace_bytes, &zero, filter_,
                                            gradient);
    };
    if (run(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1) != CUDNN_STATUS_SUCCESS)
      check(run(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0), "cudnnConvolutionBackwardFilter");
  }

private:
  cudnnHandle_t cudnn_{};
  cudnnTensorDescriptor_t in_{}, out_{};
  cudnnFilterDescriptor_t filter_{};
  cudnnConvolutionDescriptor_t how_{};
  void* workspace_ = make_workspace();
};

// cuBLASLt assumes that every matrix is aligned to 256 bytes, unless it is told otherwise.
static_assert(dense_start % 4 == 0 && bias_start % 4 == 0);
constexpr uint32_t weight_alignment = 4 * sizeof(float);

// The forward pass is set up as PyTorch's linear layer is: cuBLASLt adds the bias. The descriptors
// are in the program's own memory, and so have the old release's sizes.
class Dense {
public:
  explicit Dense(const float* bias) {
    CALL(cublasCreate, &cublas_);
    CALL(cublasLtCreate, &lt_);
    CALL(cublasLtMatmulDescInit, how_, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtEpilogue_t add_bias = CUBLASLT_EPILOGUE_BIAS;
    CALL(cublasLtMatmulDescSetAttribute, how_, CUBLASLT_MATMUL_DESC_EPILOGUE, &add_bias,
         sizeof add_bias);
    CALL(cublasLtMatmulDescSetAttribute, how_, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
         static_cast<const void*>(&bias), sizeof bias);
    CALL(cublasLtMatrixLayoutInit, weights_, CUDA_R_32F, classes, features, classes);
    CALL(cublasLtMatrixLayoutInit, in_, CUDA_R_32F, features, images, features);
    CALL(cublasLtMatrixLayoutInit, out_, CUDA_R_32F, classes, images, classes);

    cublasLtMatmulPreferenceOpaque_t wish[1];
    CALL(cublasLtMatmulPreferenceInit, wish);
    CALL(cublasLtMatmulPreferenceSetAttribute, wish, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
         &workspace_bytes, sizeof workspace_bytes);
    for (auto matrix :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      CALL(cublasLtMatmulPreferenceSetAttribute, wish, matrix, &weight_alignment,
           sizeof weight_alignment);
    int found = 0;
    CALL(cublasLtMatmulAlgoGetHeuristic, lt_, how_, weights_, in_, out_, out_, wish, 1, &choice_,
         &found);
    if (found == 0) {
      puts("cublasLtMatmulAlgoGetHeuristic found no algorithm");
      exit(1);
    }
  }

  void forward(const float* weights, const float* hidden, float* scores) {
    CALL(cublasLtMatmul, lt_, how_, &one, weights, weights_, hidden, in_, &zero, scores, out_,
         scores, out_, &choice_.algo, workspace_, workspace_bytes, nullptr);
  }

  // `weights` and `gradient` are the whole network's.
  void backward(const float* weights, const float* hidden, const float* errors, float* gradient,
                float* slopes) {
    CALL(cublasSgemm, cublas_, CUBLAS_OP_N, CUBLAS_OP_T, classes, features, images, &one, errors,
         classes, hidden, features, &zero, gradient + dense_start, classes);
    CALL(cublasSgemm, cublas_, CUBLAS_OP_N, CUBLAS_OP_N, classes, 1, images, &one, errors, classes,
         ones_, images, &zero, gradient + bias_start, classes);
    CALL(cublasSgemm, cublas_, CUBLAS_OP_T, CUBLAS_OP_N, features, images, classes, &one,
         weights + dense_start, classes, errors, classes, &zero, slopes, features);
  }

private:
  cublasHandle_t cublas_{};
  cublasLtHandle_t lt_{};
  cublasLtMatmulDescOpaque_t how_[1]{};
  cublasLtMatrixLayoutOpaque_t weights_[1]{}, in_[1]{}, out_[1]{};
  cublasLtMatmulHeuristicResult_t choice_{};
  const float* ones_ = upload(std::vector<float>(images, 1));
  void* workspace_ = make_workspace();
};

Training train_on_gpu(const Problem& problem) {
  const float* pixels = upload(problem.pixels);
  const int* labels = upload(problem.labels);
  float *weights = upload(problem.weights), *gradient = output(weight_count);
  float *hidden = output(images * features), *slopes = output(images * features);
  float *scores = output(images * classes), *losses = output(images);
  Convolution convolution;
  Dense dense(weights + bias_start);

  Training result;
  for (int step = 0; step < steps; ++step) {
    convolution.forward(pixels, weights, hidden);
    LAUNCH(activate, hidden);
    dense.forward(weights + dense_start, hidden, scores);
    LAUNCH(score, scores, labels, losses);
    dense.backward(weights, hidden, scores, gradient, slopes);
    LAUNCH(activate_back, slopes, hidden);
    convolution.backward(pixels, slopes, gradient);
    LAUNCH(descend, weights, gradient);
    Doubles each = download(losses, images);
    result.losses.push_back(std::accumulate(each.begin(), each.end(), 0.0) / images);
  }
  result.weights = download(weights, weight_count);
  return result;
}

// Returns the largest difference, or ends the program at the first that is too large.
double compare(const char* what, const Doubles& gpu, const Doubles& cpu) {
  double largest = 0;
  for (size_t at = 0; at < cpu.size(); ++at) {
    double difference = std::fabs(gpu[at] - cpu[at]);
    if (std::isnan(difference) || difference > tolerance) {
      printf("%s %zu is %.6f on the GPU and %.6f on the CPU\n", what, at, gpu[at], cpu[at]);
      exit(1);
    }
    largest = std::fmax(largest, difference);
  }
  return largest;
}

} // namespace
} // namespace bundle

int main() {
  using namespace bundle;
  require_gpu();
  Problem problem = make_problem();
  Training gpu = train_on_gpu(problem), cpu = train_on_cpu(problem);
  for (int step = 0; step < steps; ++step)
    printf("step %2d: loss %.7f on the GPU, %.7f on the CPU\n", step, gpu.losses[step],
           cpu.losses[step]);
  double losses = compare("loss", gpu.losses, cpu.losses);
  double weights = compare("weight", gpu.weights, cpu.weights);
  printf("loss %.3f to %.3f in %d steps; within %.0e of the CPU\n", gpu.losses.front(),
         gpu.losses.back(), steps, std::fmax(losses, weights));
}
