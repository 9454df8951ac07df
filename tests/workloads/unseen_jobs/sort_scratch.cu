// Thrust allocates and frees its scratch memory in every sort of an event's hits. The fix lends it one block.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <new>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

// Hands out consecutive pieces of one block, and starts again when all have come back.
struct Arena {
    using value_type = char;
    char *block;
    size_t size, used = 0;
    int live = 0;

    char *allocate(std::ptrdiff_t bytes)
    {
        char *piece = block + used;
        used += (bytes + 255) / 256 * 256;
        if (used > size)
            throw std::bad_alloc();
        live++;
        return piece;
    }

    void deallocate(char *, size_t)
    {
        if (--live == 0)
            used = 0;
    }
};

__global__ void read_hits(unsigned *cells, float *charges, unsigned event)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = (i + event) * 2654435761u;
    charges[i] = i % 97;
}

int main(int argc, char **argv)
{
    const bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
    const int hits = 1 << 19;
    thrust::device_vector<unsigned> cells(hits);
    thrust::device_vector<float> charges(hits);
    thrust::device_vector<char> scratch(64 << 20);
    Arena arena{scratch.data().get(), scratch.size()};
    auto start = std::chrono::steady_clock::now();
    for (int event = 0; event <= 3000; event++) {
        if (event == 1)
            start = std::chrono::steady_clock::now();
        read_hits<<<hits / 256, 256>>>(cells.data().get(), charges.data().get(), event);
        if (fixed)
            thrust::sort_by_key(thrust::cuda::par(arena), cells.begin(), cells.end(), charges.begin());
        else
            thrust::sort_by_key(cells.begin(), cells.end(), charges.begin()); // BLAME
    }
    if (cudaDeviceSynchronize())
        return 1;
    printf("seconds=%.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}
