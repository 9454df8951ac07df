// Pageable uploads behind a kernel. "uploads waits" prints how long each size and way holds the thread, in ms.
// "uploads slow" is a loop that the GPU paces, with 512 KiB going up in each step; "uploads fixed" pins them.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call)                                     \
    do {                                                \
        int status = (call);                            \
        if (status) {                                   \
            fprintf(stderr, "%s: %d\n", #call, status); \
            exit(1);                                    \
        }                                               \
    } while (0)

static char pageable[16 << 20], *pinned, *device;

static double now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

static double upload_behind_a_kernel(size_t bytes, bool is_synchronous)
{
    CHECK(cudaDeviceSynchronize());
    spin<<<1, 1>>>(40000000);
    double start = now();
    CHECK(is_synchronous ? cudaMemcpy(device, pageable, bytes, cudaMemcpyHostToDevice)
                         : cudaMemcpyAsync(device, pageable, bytes, cudaMemcpyHostToDevice));
    return (now() - start) * 1e3;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    memset(pageable, 1, sizeof pageable);
    CHECK(cudaMalloc(&device, sizeof pageable));
    CHECK(cudaMallocHost(&pinned, sizeof pageable));
    upload_behind_a_kernel(sizeof pageable, true);
    if (!strcmp(mode, "waits")) {
        for (size_t bytes = 8; bytes < sizeof pageable; bytes *= 8)
            for (size_t size : {bytes, bytes + 1})
                printf("%zu %.3f %.3f\n", size, upload_behind_a_kernel(size, true),
                       upload_behind_a_kernel(size, false));
        return 0;
    }
    const char *source = strcmp(mode, "fixed") ? pageable : pinned;
    double start = now();
    for (int step = 0; step < 500; step++) {
        CHECK(cudaMemcpy(device, source, 512 << 10, cudaMemcpyHostToDevice));
        spin<<<1, 1>>>(2000000);
    }
    CHECK(cudaDeviceSynchronize());
    printf("seconds=%.6f\n", now() - start);
}
