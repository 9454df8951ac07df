// One copy by each of the runtime's ways. Every size is a different power of two, so a sum shows which were counted.
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                     \
    do {                                                \
        int status = (call);                            \
        if (status) {                                   \
            fprintf(stderr, "%s: %d\n", #call, status); \
            exit(1);                                    \
        }                                               \
    } while (0)

__device__ char symbol[4096];
static char pageable[1 << 16];

int main()
{
    char *device, *other, *pinned, *managed;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;

    CHECK(cudaMalloc(&device, sizeof pageable));
    CHECK(cudaMalloc(&other, sizeof pageable));
    CHECK(cudaMallocHost(&pinned, sizeof pageable));
    CHECK(cudaMallocManaged(&managed, sizeof pageable));
    CHECK(cudaStreamCreate(&stream));

    CHECK(cudaMemcpy(device, pageable, 1, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(device, pageable, 2, cudaMemcpyDefault));
    CHECK(cudaMemcpyToSymbol(symbol, pageable, 4));
    CHECK(cudaMemcpy2D(device, 64, pageable, 64, 4, 2, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(device, pinned, 16, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyFromSymbolAsync(pinned, symbol, 32, 0, cudaMemcpyDeviceToHost, stream));
    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(device, 64, 64, 8);
    box.dstPtr = make_cudaPitchedPtr(pageable, 64, 64, 8);
    box.extent = make_cudaExtent(4, 4, 4);
    box.kind = cudaMemcpyDefault;
    CHECK(cudaMemcpy3D(&box));
    CHECK(cudaMemcpyPeer(other, 0, device, 0, 128));
    CHECK(cudaMemcpy(other, device, 256, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(device, managed, 512, cudaMemcpyDefault));
#if CUDART_VERSION >= 13000
    void *to[] = {device, pinned + 8192};
    const void *from[] = {pinned, other};
    size_t sizes[] = {1024, 2048}, first = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
#else
    CHECK(cudaMemcpyAsync(device, pinned, 1024, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpyAsync(pinned + 8192, other, 2048, cudaMemcpyDefault, stream));
#endif

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(device, pinned, 4096, cudaMemcpyDefault, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    CHECK(cudaGraphLaunch(replay, stream));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGetLastError());
}
