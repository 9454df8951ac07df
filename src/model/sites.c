#include "model/sites.h"

#include <ctype.h>

static bool contains_any(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (*parts[i] == '^' ? cs_starts_with(text, parts[i] + 1) : strstr(text, parts[i]) != NULL)
            return true;
    return false;
}

static bool is_installed_python(const char *path)
{
    static const char *const places[] = {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"};

    return contains_any(path, places, CS_COUNT(places));
}

/* A name in angle brackets is generated code, unless it is the program itself, as with python -c. */
static bool is_users_python(const char *path, bool is_program)
{
    static const char *const generated[] = {"/torchinductor_", "/.triton/",       "/torch_extensions/", "^cupy/",
                                            "^cupy_backends/", "^cuda/bindings/", "^cuda/core/"};

    if (*path == '<')
        return cs_starts_with(path, "<ipython-input") || cs_starts_with(path, "<python-input") ||
               (is_program && !cs_starts_with(path, "<frozen"));
    return *path && !is_installed_python(path) && !contains_any(path, generated, CS_COUNT(generated));
}

static bool is_interpreter(const char *module)
{
    const char *name = cs_basename(module);

    name += cs_starts_with(name, "lib") ? strlen("lib") : 0;
    return cs_starts_with(name, "python") && (!name[6] || isdigit((unsigned char)name[6]));
}

static bool is_nvidias(const char *module)
{
    static const char *const names[] = {"^libcuda.",    "^libcudart",   "^libcudnn",   "^libcublas",   "^libcufft",
                                        "^libcusolver", "^libcusparse", "^libcurand",  "^libcupti",    "^libnccl",
                                        "^libnvrtc",    "^libnvJit",    "^libnvidia-", "^libcoldspot."};

    return contains_any(cs_basename(module), names, CS_COUNT(names));
}

/* Bindings for Java unpack their native libraries into a cache or a temporary file. */
static bool is_users_module(const char *module)
{
    static const char *const places[] = {"^/lib/",      "^/lib64/",   "^/usr/lib/", "^/usr/lib64/",   "/.javacpp/",
                                         "/.djl.ai/",   "/.gradle/",  "/.m2/",      "/jna-",          "/libJCu",
                                         "/libjvm.so",  "/libjli.so", "/libffi",    "/libtorch",      "/libc10",
                                         "/libstdc++.", "/libgomp",   "/.triton/",  "/torchinductor_"};

    return *module && !is_nvidias(module) && !is_interpreter(module) && !is_installed_python(module) &&
           !contains_any(module, places, CS_COUNT(places));
}

static bool is_users_source(const struct cs_source_frame *frame)
{
    static const char *const places[] = {"^/usr/include/",
                                         "^/usr/lib/",
                                         "^/usr/local/cuda",
                                         "/targets/x86_64-linux/",
                                         "/include/c++/",
                                         "/include/crt/",
                                         "/cuda_runtime.h",
                                         "/cuda_runtime_api.h",
                                         "/tmpxft_",
                                         ".cudafe1.",
                                         "/sysdeps/",
                                         "^/rustc/",
                                         "/.cargo/",
                                         "/thrust/",
                                         "/cub/"};

    return frame->line && !is_installed_python(frame->file) && !contains_any(frame->file, places, CS_COUNT(places));
}

/* nvcc launches through a stub and a wrapper. The wrapper bears the kernel's name and the line of its definition. */
static bool is_kernel_wrapper(const char *function, const char *callee)
{
    const char *stub = strstr(callee, "__device_stub_");
    size_t end = strcspn(function, "(<"), start = end;

    while (start && (isalnum((unsigned char)function[start - 1]) || function[start - 1] == '_'))
        start--;
    if (strstr(function, "__device_stub_"))
        return true;
    if (!stub || start == end)
        return false;
    char *mangled = cs_format("%zu%.*s", end - start, (int)(end - start), function + start);
    char *plain = cs_format("_stub_%.*s", (int)(end - start), function + start);
    bool found = strstr(stub, mangled) || strstr(stub, plain);
    free(mangled);
    free(plain);
    return found;
}

static const struct cs_location *locate(struct cs_sites *sites, const struct cs_frame *frame)
{
    static const struct cs_location nowhere;
    const struct cs_named *module = CS_DEFINED(sites->trace->modules, frame->place);

    if (!sites->symbols || !is_users_module(module->name))
        return &nowhere;
    return cs_symbols_find(sites->symbols, module->name, module->detail, frame->position);
}

static const char *module_of(const struct cs_sites *sites, const struct cs_frame *frame)
{
    return CS_DEFINED(sites->trace->modules, frame->place)->name;
}

static bool find_native(struct cs_sites *sites, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(sites->trace->native_stacks, key->native);
    const char *callee = "";

    for (unsigned i = 0; i < stack->count; i++) {
        if (key->python && is_interpreter(module_of(sites, &stack->frames[i])))
            break;
        const struct cs_location *location = locate(sites, &stack->frames[i]);
        CS_EACH(frame, location->frames) {
            if (is_users_source(frame) && !is_kernel_wrapper(frame->function, callee)) {
                *site =
                    (struct cs_site){.file = cs_copy(frame->file), .line = frame->line, .function = frame->function};
                return true;
            }
            callee = frame->function;
        }
    }
    return false;
}

static bool find_python(const struct cs_trace *trace, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(trace->python_stacks, key->python);
    const char *directory = cs_trace_fact(trace, "directory");

    for (unsigned i = 0; i < stack->count; i++) {
        const struct cs_frame *frame = &stack->frames[i];
        const char *path = cs_trace_string(trace, frame->place);
        if (!frame->position || !is_users_python(path, frame->place == stack->frames[stack->count - 1].place))
            continue;
        *site = (struct cs_site){
            .file = *path == '/' || *path == '<' || !directory ? cs_copy(path) : cs_format("%s/%s", directory, path),
            .line = (unsigned)MIN(frame->position, INT32_MAX),
            .function = cs_trace_string(trace, frame->function),
        };
        return true;
    }
    return false;
}

/* With no line to give: the innermost frame in the user's binaries, or else outside NVIDIA's, or else any. */
static bool find_offset(struct cs_sites *sites, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(sites->trace->native_stacks, key->native);
    int best = -1;

    for (unsigned i = 0; i < stack->count; i++) {
        const char *module = module_of(sites, &stack->frames[i]);
        int merit = is_users_module(module) + !is_nvidias(module);
        if (!*module || merit <= best)
            continue;
        const struct cs_location *location = locate(sites, &stack->frames[i]);
        *site = (struct cs_site){.module = module, .offset = stack->frames[i].position, .function = ""};
        if (location->frames.count)
            site->function = location->frames.items[location->frames.count - 1].function;
        best = merit;
    }
    return best >= 0;
}

const struct cs_site *cs_site_of(struct cs_sites *sites, const struct cs_key *key)
{
    struct cs_site site;

    if (!key || !(key->python || key->native))
        return NULL;
    uint64_t stacks = key->python | (uint64_t)key->native << 32;
    size_t at = cs_map_get(&sites->by_stacks, stacks);
    if (at != CS_NONE)
        return sites->sites.items[at];
    if (!find_native(sites, key, &site) && !find_python(sites->trace, key, &site) && !find_offset(sites, key, &site))
        return NULL;
    at = cs_map_intern(&sites->by_place,
                       cs_mix(cs_mix_text(0, site.module ? site.module : site.file), site.line + site.offset),
                       sites->sites.count);
    if (at == sites->sites.count)
        *CS_PUSH(sites->sites) = memcpy(cs_alloc(1, sizeof site), &site, sizeof site);
    else
        free(site.file);
    cs_map_put(&sites->by_stacks, stacks, at);
    return sites->sites.items[at];
}

void cs_sites_free(struct cs_sites *sites)
{
    CS_EACH(site, sites->sites) {
        free((*site)->file);
        free(*site);
    }
    free(sites->sites.items);
    cs_map_free(&sites->by_place);
    cs_map_free(&sites->by_stacks);
}

void cs_each_function(struct cs_sites *sites, const struct cs_key *key, void (*visit)(const char *name, void *data),
                      void *data)
{
    const struct cs_trace *trace = sites->trace;
    const struct cs_stack *python = CS_DEFINED(trace->python_stacks, key->python);
    const struct cs_stack *native = CS_DEFINED(trace->native_stacks, python->count ? 0 : key->native);

    for (unsigned i = python->count; i--;) {
        const struct cs_frame *frame = &python->frames[i];
        char *name = cs_format("%s (%s:%u)", cs_trace_string(trace, frame->function),
                               cs_basename(cs_trace_string(trace, frame->place)), (unsigned)frame->position);
        visit(name, data);
        free(name);
    }
    for (unsigned i = native->count; i--;) {
        const struct cs_location *location = locate(sites, &native->frames[i]);
        for (size_t j = location->frames.count; j--;)
            visit(location->frames.items[j].function, data);
        if (!location->frames.count && *module_of(sites, &native->frames[i]))
            visit(cs_basename(module_of(sites, &native->frames[i])), data);
    }
}

static const struct {
    const char *name;
    const char *package;
    const char *library;
} frameworks[CS_FRAMEWORK_COUNT] = {
    [CS_PYTORCH] = {"PyTorch", "torch/", "libtorch_"},
    [CS_JAX] = {"JAX", "jax", "xla_cuda_plugin"},
    [CS_CUPY] = {"CuPy", "cupy", NULL},
    [CS_NUMBA] = {"Numba", "numba", NULL},
};

/* Only the package's own name counts: an environment or a project may well be called torch. */
static enum cs_framework framework_in(const char *path)
{
    const char *package = strstr(path, "-packages/");

    for (unsigned i = CS_PYTORCH; i < CS_FRAMEWORK_COUNT; i++)
        if ((package && cs_starts_with(package + strlen("-packages/"), frameworks[i].package)) ||
            (frameworks[i].library && cs_starts_with(cs_basename(path), frameworks[i].library)))
            return i;
    return CS_NO_FRAMEWORK;
}

enum cs_framework cs_framework_of(const struct cs_trace *trace)
{
    size_t votes[CS_FRAMEWORK_COUNT] = {0};
    enum cs_framework best = CS_NO_FRAMEWORK;

    CS_EACH(key, trace->keys) {
        const struct cs_stack *python = CS_DEFINED(trace->python_stacks, key->python);
        const struct cs_stack *native = CS_DEFINED(trace->native_stacks, key->native);
        const char *file = python->count ? cs_trace_string(trace, python->frames->place) : "";
        const char *module = native->count ? CS_DEFINED(trace->modules, native->frames->place)->name : "";
        votes[framework_in(file)]++;
        votes[framework_in(module)]++;
    }
    votes[CS_NO_FRAMEWORK] = 0;
    for (unsigned i = CS_PYTORCH; i < CS_FRAMEWORK_COUNT; i++)
        if (votes[i] > votes[best])
            best = i;
    return best;
}

const char *cs_framework_name(enum cs_framework framework)
{
    return frameworks[framework].name;
}
