// An animation writes its phase into the kernel's source, so NVRTC compiles every frame. The fix passes an argument.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <nvrtc.h>
#include <string>
#include <vector>

#define OK(call) check((call), __LINE__)

static void check(int error, int line)
{
    if (!error)
        return;
    fprintf(stderr, "line %d: error %d\n", line, error);
    exit(1);
}

static const char *const SOURCE = R"(
extern "C" __global__ void ripple(float *field, float phase)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = (i % 4096) / 4096.f, y = (i / 4096) / 4096.f, height = 0;
    for (int octave = 1; octave <= 4; octave++)
        height += sinf(octave * x + PHASE) * cosf(octave * y - PHASE) / octave;
    field[i] = height;
}
)";

static std::vector<char> compile(const std::string &phase, const std::string &architecture)
{
    const std::string source = "#define PHASE " + phase + SOURCE;
    const char *options[] = {architecture.c_str()};
    nvrtcProgram program;
    OK(nvrtcCreateProgram(&program, source.c_str(), "ripple.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, 1, options)); // BLAME
    size_t size;
    OK(nvrtcGetCUBINSize(program, &size));
    std::vector<char> cubin(size);
    OK(nvrtcGetCUBIN(program, cubin.data()));
    OK(nvrtcDestroyProgram(&program));
    return cubin;
}

int main(int argc, char **argv)
{
    const bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
    const int points = 4096 * 4096;
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    const std::string architecture = "-arch=sm_" + std::to_string(10 * device.major + device.minor);
    float *field;
    OK(cudaMalloc(&field, points * sizeof(float)));
    std::vector<char> cubin;
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    auto start = std::chrono::steady_clock::now();
    for (int frame = 0; frame <= 16; frame++) {
        if (frame == 1)
            start = std::chrono::steady_clock::now();
        float phase = 0.01f * (frame + 1);
        if (!library || !fixed) {
            if (library)
                OK(cudaLibraryUnload(library));
            cubin = compile(fixed ? "phase" : std::to_string(phase) + "f", architecture);
            OK(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
            OK(cudaLibraryGetKernel(&kernel, library, "ripple"));
        }
        void *arguments[] = {&field, &phase};
        OK(cudaLaunchKernel((const void *)kernel, dim3(points / 256), dim3(256), arguments, 0, nullptr));
        OK(cudaDeviceSynchronize());
    }
    printf("seconds=%.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
