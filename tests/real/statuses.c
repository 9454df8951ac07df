/* Prints what the real libraries answer, whether or not there is a GPU. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <nvrtc.h>
#include <stdio.h>

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))

int main(void)
{
    int count = 0;
    void *memory = NULL;
    cudnnHandle_t cudnn;
    cublasHandle_t cublas;
    cudnnTensorDescriptor_t tensor;
    nvrtcProgram program;

    SHOW(cudaGetDeviceCount(&count));
    SHOW(cudaMalloc(&memory, 1024));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMemcpy(memory, &count, sizeof count, cudaMemcpyHostToDevice));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudnnGetVersion());
    SHOW(cudnnCreate(&cudnn));
    SHOW(cudnnCreateTensorDescriptor(&tensor));
    SHOW(cudnnConvolutionForward(NULL, NULL, tensor, NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, tensor, NULL));
    SHOW(cublasCreate(&cublas));
    SHOW(nvrtcCreateProgram(&program, "__global__ void nothing() {}", "nothing.cu", 0, NULL, NULL));
    SHOW(nvrtcCompileProgram(program, 0, NULL));
    return 0;
}
