/* Ordinary CUDA programs, on the fake libraries. Built several times, once for each way of linking. */
#include "coldspot.h"
#include "decode/nvidia.h"
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>

static struct kernel scale = {"_Z5scalePf", NULL}, shift = {"shift", NULL};
static const float one = 1, zero = 0;

static void launches(long count)
{
    for (long i = 0; i < count; i++)
        LAUNCH(&scale); /* site: launches */
    CHECK(cudaDeviceSynchronize());
}

/* With a static runtime, the two reach the driver from one address and at one depth. */
static void two_lines(long count)
{
    void *device;
    char host[16];

    CHECK(cudaMalloc(&device, sizeof host));
    for (long i = 0; i < count; i++) {
        CHECK(cudaMemcpy(device, host, sizeof host, HOST_TO_DEVICE)); /* site: first upload */
        CHECK(cudaMemcpy(device, host, sizeof host, HOST_TO_DEVICE)); /* site: second upload */
    }
}

static inline __attribute__((always_inline)) void inlined_launch(void)
{
    LAUNCH(&scale); /* site: inlined */
}

static void inlined(long count)
{
    for (long i = 0; i < count; i++)
        inlined_launch();
}

static int convolve(void *handle, int size, int algo)
{
    struct tensor *x = malloc(sizeof *x), w = {{256, 128, 1, 1}}, y = {{10, 256, size / 2, size / 2}};
    struct convolution conv = {2};

    *x = (struct tensor){{10, 128, size, size}};
    int status =
        cudnnConvolutionForward(handle, &one, x, 0, &w, 0, &conv, algo, 0, 1234, &zero, &y, 0); /* site: conv */
    free(x);
    return status;
}

static void convolution(long count)
{
    void *handle;

    CHECK(cudnnCreate(&handle));
    for (long i = 0; i < count; i++) {
        uint64_t start_ns = fake_now_ns();
        CHECK(convolve(handle, 28, 1));
        printf("call %ld: %.3f ms\n", i, (double)(fake_now_ns() - start_ns) / 1e6);
    }
}

/* One address holds each of these in turn. */
static void descriptors(long count)
{
    double seen[2];
    void *handle;

    CHECK(cudnnCreate(&handle));
    for (long i = 0; i < count; i++) {
        CHECK(convolve(handle, 28, 1));
        CHECK(convolve(handle, 30, 1));
        CHECK(convolve(handle, 28, 6));
    }
    EXPECT(convolve(handle, 28, -1) == 2000);
    CHECK(cudnnBatchNormalizationForwardTraining(handle, 1, 0, 0, &(struct tensor){{2, 3, 4, 5}}, 0, 0, 0, 0, 0, 0,
                                                 0.25, 0, 0, 1e-5, 0, seen));
    EXPECT(seen[0] == 0.25 && seen[1] == 1e-5);
}

static void many_shapes(long count)
{
    void *handle;

    CHECK(cudnnCreate(&handle));
    for (long i = 0; i < count; i++)
        CHECK(convolve(handle, (int)(i % 1000 + 2), (int)(i / 1000)));
}

static void steady_shapes(long count)
{
    void *handle;

    CHECK(cudnnCreate(&handle));
    for (long i = 0; i < count; i++)
        CHECK(convolve(handle, (int)(i % 500 + 2), 1));
}

static void *describe(int kind)
{
    void *descriptor;

    CHECK(cudnnBackendCreateDescriptor(kind, &descriptor));
    return descriptor;
}

/* The child goes before its parent is finalised, so the next descriptor takes its address. */
static void adopt(void *parent, int attribute, void *child)
{
    CHECK(cudnnBackendFinalize(child));
    CHECK(cudnnBackendSetAttribute(parent, attribute, CS_BACKEND_TYPE_DESCRIPTOR, 1, &child));
    CHECK(cudnnBackendDestroyDescriptor(child));
}

static void *make_tensor(int64_t n, int64_t c, int64_t size)
{
    static int64_t uid;
    void *tensor = describe(CS_BACKEND_KIND_TENSOR);
    const int64_t sizes[] = {n, c, size, size};
    const int half = 2;

    uid++;
    CHECK(cudnnBackendSetAttribute(tensor, CS_BACKEND_TENSOR_DIMENSIONS, CS_BACKEND_TYPE_INT64, 4, sizes));
    CHECK(cudnnBackendSetAttribute(tensor, CS_BACKEND_TENSOR_TYPE, 1, 1, &half));
    CHECK(cudnnBackendSetAttribute(tensor, CS_BACKEND_TENSOR_UID, CS_BACKEND_TYPE_INT64, 1, &uid));
    return tensor;
}

static void *make_plan(int64_t size)
{
    enum { ENGINE_CONFIG = 3, HEURISTICS = 4, HEURISTICS_GRAPH = 201, HEURISTICS_RESULTS = 202, PLAN_CONFIG = 401 };
    void *operation = describe(CS_BACKEND_KIND_CONV_FORWARD), *graph = describe(CS_BACKEND_KIND_GRAPH);
    void *heuristics = describe(HEURISTICS), *config = describe(ENGINE_CONFIG), *plan = describe(CS_BACKEND_KIND_PLAN);
    int64_t count;

    adopt(operation, CS_BACKEND_FORWARD_X, make_tensor(8, 3, size));
    adopt(operation, CS_BACKEND_FORWARD_W, make_tensor(64, 3, 3));
    adopt(graph, CS_BACKEND_GRAPH_OPERATIONS, operation);
    adopt(heuristics, HEURISTICS_GRAPH, graph);
    CHECK(cudnnBackendFinalize(heuristics));
    CHECK(cudnnBackendGetAttribute(heuristics, HEURISTICS_RESULTS, CS_BACKEND_TYPE_DESCRIPTOR, 1, &count, &config));
    CHECK(cudnnBackendDestroyDescriptor(heuristics));
    adopt(plan, PLAN_CONFIG, config);
    CHECK(cudnnBackendFinalize(plan));
    return plan;
}

static void backend_steps(long count, int growth)
{
    void *handle, *pack = describe(CS_BACKEND_KIND_VARIANT_PACK);

    CHECK(cudnnCreate(&handle));
    for (long i = 0; i < count; i++) {
        void *plan = make_plan(100 + growth * i);
        for (int run = 0; run < 3; run++)
            CHECK(cudnnBackendExecute(handle, plan, pack));
        CHECK(cudnnBackendDestroyDescriptor(plan));
    }
    CHECK(cudnnBackendDestroyDescriptor(pack));
}

static void same_plans(long count)
{
    backend_steps(count, 0);
}

static void growing_plans(long count)
{
    backend_steps(count, 1);
}

static void handle_on_each_gpu(long count)
{
    void *handle;

    for (int device = 0; device < count; device++) {
        CHECK(cudaSetDevice(device));
        CHECK(cudnnCreate(&handle));
    }
}

static void *driver_call(const char *name)
{
    void *function;

    CHECK(cudaGetDriverEntryPoint(name, &function, 0, NULL));
    return function;
}

#define DRIVER(name, symbol) ((__typeof__(symbol) *)driver_call(#name))

static void copies(long unused)
{
    static char pageable[4000];
    void *device, *other, *pinned, *stream = &stream;

    (void)unused;
    CHECK(cudaMalloc(&device, 4000));
    CHECK(cudaMalloc(&other, 4000));
    CHECK(cudaMallocHost(&pinned, 4000));
    CHECK(cudaMemcpy(device, pageable, 1000, HOST_TO_DEVICE));
    CHECK(cudaMemcpyAsync(device, pinned, 200, ANY_DIRECTION, stream));
    CHECK(cudaMemcpy(pageable, device, 30, ANY_DIRECTION));
    CHECK(cudaMemcpy(other, device, 4, DEVICE_TO_DEVICE));
    EXPECT(cudaMemcpy(device, NULL, 4000, HOST_TO_DEVICE));
    struct cs_copy_2d rows = {.from.end = {.type = CS_CU_DEVICE, .device = (uintptr_t)device},
                              .to.end = {.type = CS_CU_HOST, .host = pinned},
                              .width_bytes = 7,
                              .height = 11};
    CHECK(DRIVER(cuMemcpy2D, cuMemcpy2D_v2)(&rows));
    uint64_t to[] = {(uintptr_t)device, (uintptr_t)pageable, (uintptr_t)other};
    uint64_t from[] = {(uintptr_t)pinned, (uintptr_t)device, (uintptr_t)pinned};
    CHECK(DRIVER(cuMemcpyBatchAsync, cuMemcpyBatchAsync_v2)(to, from, (size_t[]){1, 2000, 3}, 3, 0, 0, 0, stream));
}

static void large_downloads(long unused)
{
    static char pageable[4 << 20];
    void *device;

    (void)unused;
    CHECK(cudaMalloc(&device, sizeof pageable));
    LAUNCH(&scale);
    CHECK(cudaMemcpy(pageable, device, sizeof pageable, DEVICE_TO_HOST));
    LAUNCH_ON(NULL, &scale, 300000);
    CHECK(cudaMemcpy(pageable, device, sizeof pageable, DEVICE_TO_HOST));
}

static void same_bytes(long count)
{
    static char table[4096] = "a secret that must stay out of the trace", changing[4096], result[4096];
    void *device;

    CHECK(cudaMalloc(&device, sizeof table));
    for (long i = 0; i < count; i++) {
        snprintf(changing, sizeof changing, "up %ld", i);
        snprintf(result, sizeof result, "down %ld", i);
        CHECK(cudaMemcpy(device, table, sizeof table, HOST_TO_DEVICE));
        CHECK(cudaMemcpy(device, changing, sizeof changing, HOST_TO_DEVICE));
        CHECK(cudaMemcpy(result, device, sizeof result, DEVICE_TO_HOST));
        CHECK(cudaMemcpy(device, result, sizeof result, HOST_TO_DEVICE));
    }
}

static void streams(long unused)
{
    void *first = (void *)0x1000, *second = (void *)0x2000, *event = &event, *graph;

    (void)unused;
    LAUNCH_ON(first, &scale, 0);
    CHECK(DRIVER(cuEventRecord, cuEventRecord)(event, first));
    CHECK(DRIVER(cuStreamWaitEvent, cuStreamWaitEvent)(second, event, 0));
    CHECK(DRIVER(cuStreamBeginCapture, cuStreamBeginCapture_v2)(second, 0));
    LAUNCH_ON(second, &shift, 0);
    LAUNCH(&scale);
    CHECK(DRIVER(cuStreamEndCapture, cuStreamEndCapture)(second, &graph));
    CHECK(cudaLaunchKernel_ptsz(&scale, (struct dim3){1, 2, 3}, (struct dim3){4, 5, 6}, NULL, 7, NULL));
}

/* 1 ms of the host's work, then 1 ms of the GPU's, which the host waits for. */
static void stalls(long count)
{
    for (long i = 0; i < count; i++) {
        fake_delay_ms(1);
        for (int j = 0; j < 200; j++)
            LAUNCH_ON(NULL, &scale, j ? 0 : 1000);
        CHECK(cudaStreamSynchronize(NULL)); /* site: stall */
    }
}

static void late_kernel(long by_profiler)
{
    launches(3);
    if (by_profiler)
        CHECK(cudaProfilerStart());
    else
        coldspot_warmup_done();
    launches(3);
    if (getenv("LATE_KERNEL"))
        LAUNCH(&shift); /* site: late */
}

static void *launch_some(void *count)
{
    launches((long)count);
    return NULL;
}

static void parallel(long count)
{
    pthread_t threads[8];

    for (size_t i = 0; i < 8; i++)
        CHECK(pthread_create(&threads[i], NULL, launch_some, (void *)count));
    for (size_t i = 0; i < 8; i++)
        CHECK(pthread_join(threads[i], NULL));
}

/* One line, at which each thing that tells launches apart changes in turn, and changes back. */
static void one_line(long count)
{
    char name[] = "first";
    struct kernel reused = {name, NULL};

    for (long i = 0; i < 8 * count; i++) {
        long step = i / count;
        if (i == 7 * count) {
            __typeof__(cuModuleGetFunction) *get = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuModuleGetFunction");
            void *same_handle;
            memcpy(name, "later", sizeof name);
            CHECK(get(&same_handle, NULL, name));
        }
        CHECK(cudaSetDevice(step == 3));
        LAUNCH_ON(step == 5 ? (void *)0x1000 : NULL, step == 1 ? &shift : &reused, 0);
    }
}

static void look_only(long unused)
{
    int count;

    (void)unused;
    printf("%d\n", cudaGetDeviceCount(&count));
}

static void by_dlsym(long count)
{
    void *runtime = dlopen("libcudart.so.13", RTLD_NOW);

    EXPECT(runtime);
    __typeof__(cudaDeviceSynchronize) *synchronize = dlsym(runtime, "cudaDeviceSynchronize");
    for (long i = 0; i < count; i++)
        CHECK(synchronize());
}

SCENARIOS(SCENARIO(launches), SCENARIO(two_lines), SCENARIO(inlined), SCENARIO(convolution), SCENARIO(descriptors),
          SCENARIO(many_shapes), SCENARIO(steady_shapes), SCENARIO(same_plans), SCENARIO(growing_plans),
          SCENARIO(handle_on_each_gpu), SCENARIO(copies), SCENARIO(large_downloads), SCENARIO(same_bytes),
          SCENARIO(streams), SCENARIO(stalls), SCENARIO(late_kernel), SCENARIO(parallel), SCENARIO(one_line),
          SCENARIO(look_only), SCENARIO(by_dlsym))
