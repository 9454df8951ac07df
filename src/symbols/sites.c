#include "symbols/sites.h"

#include <ctype.h>

#define USERS_MERIT 2

/* nvcc launches through a stub and a wrapper. The wrapper bears the kernel's name and the line of its definition. */
bool cs_is_kernel_wrapper(const char *function, const char *callee)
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

/* Least for NVIDIA's, and most for the user's. */
static int merit_of_module(struct cs_sites *sites, const struct cs_frame *frame)
{
    const char *module = cs_module_of(sites, frame);

    if (cs_map_get(&sites->merits, frame->place) == CS_NONE)
        cs_map_put(&sites->merits, frame->place, cs_is_users_module(module) + !cs_is_nvidias(module));
    return (int)cs_map_get(&sites->merits, frame->place);
}

const struct cs_location *cs_locate(struct cs_sites *sites, const struct cs_frame *frame, bool is_users)
{
    static const struct cs_location nowhere;
    const struct cs_named *module = CS_DEFINED(sites->trace->modules, frame->place);

    if (!sites->symbols || !(is_users || merit_of_module(sites, frame) == USERS_MERIT))
        return &nowhere;
    return cs_symbols_find(sites->symbols, module->name, module->detail, frame->position);
}

static bool find_native(struct cs_sites *sites, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(sites->trace->native_stacks, key->native);
    const char *callee = "";

    for (unsigned i = 0; i < stack->count; i++) {
        if (key->python && cs_is_interpreter(cs_module_of(sites, &stack->frames[i])))
            break;
        const struct cs_location *location = cs_locate(sites, &stack->frames[i], false);
        CS_EACH(frame, location->frames) {
            if (frame->line && cs_is_users_source(frame->file) && !cs_is_kernel_wrapper(frame->function, callee)) {
                *site = (struct cs_site){
                    .file = cs_copy(frame->file), .line = frame->line, .function = frame->function, .owner = CS_OWN};
                return true;
            }
            callee = frame->function;
        }
    }
    return false;
}

static enum cs_owner owner_at(struct cs_sites *sites, const struct cs_stack *stack, unsigned at)
{
    uint32_t place = stack->frames[at].place;
    bool is_outermost = place == stack->frames[stack->count - 1].place;
    uint64_t file = (uint64_t)place << 1 | is_outermost;

    if (cs_map_get(&sites->owners, file) == CS_NONE)
        cs_map_put(&sites->owners, file,
                   cs_owner_of(&sites->program, cs_trace_string(sites->trace, place), is_outermost));
    return (enum cs_owner)cs_map_get(&sites->owners, file);
}

struct cs_site cs_python_site(struct cs_sites *sites, const struct cs_stack *stack, unsigned at)
{
    const struct cs_frame *frame = &stack->frames[at];
    const char *path = cs_trace_string(sites->trace, frame->place);
    bool is_relative = *path != '/' && *path != '<' && sites->directory;

    return (struct cs_site){
        .file = is_relative ? cs_format("%s/%s", sites->directory, path) : cs_copy(path),
        .line = (unsigned)MIN(frame->position, INT32_MAX),
        .function = cs_trace_string(sites->trace, frame->function),
        .owner = owner_at(sites, stack, at),
    };
}

/* The innermost frame of the owner with the best claim. */
static bool find_python(struct cs_sites *sites, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(sites->trace->python_stacks, key->python);
    enum cs_owner best = CS_GENERATED;
    unsigned chosen = 0;

    for (unsigned i = 0; i < stack->count && best < CS_OWN; i++)
        if (stack->frames[i].position && owner_at(sites, stack, i) > best) {
            best = owner_at(sites, stack, i);
            chosen = i;
        }
    if (best > CS_GENERATED)
        *site = cs_python_site(sites, stack, chosen);
    return best > CS_GENERATED;
}

/* With no line to give: the innermost frame in the user's binaries, or else outside NVIDIA's, or else any. */
static bool find_offset(struct cs_sites *sites, const struct cs_key *key, struct cs_site *site)
{
    const struct cs_stack *stack = CS_DEFINED(sites->trace->native_stacks, key->native);
    int best = -1;

    for (unsigned i = 0; i < stack->count; i++) {
        const char *module = cs_module_of(sites, &stack->frames[i]);
        int merit = merit_of_module(sites, &stack->frames[i]);
        if (!*module || merit <= best)
            continue;
        const struct cs_location *location = cs_locate(sites, &stack->frames[i], false);
        *site = (struct cs_site){.module = module, .offset = stack->frames[i].position, .function = ""};
        if (location->frames.count)
            site->function = location->frames.items[location->frames.count - 1].function;
        best = merit;
    }
    return best >= 0;
}

const struct cs_site *cs_keep_site(struct cs_sites *sites, struct cs_site site)
{
    size_t at = cs_map_intern(&sites->by_place,
                              cs_mix(cs_mix_text(0, site.module ? site.module : site.file), site.line + site.offset),
                              sites->sites.count);

    if (at == sites->sites.count)
        *CS_PUSH(sites->sites) = memcpy(cs_alloc(1, sizeof site), &site, sizeof site);
    else
        free(site.file);
    return sites->sites.items[at];
}

const struct cs_site *cs_site_of(struct cs_sites *sites, const struct cs_key *key)
{
    struct cs_site site;

    if (!key || !(key->python || key->native))
        return NULL;
    const struct cs_site **known = CS_ROW_FOR(&sites->by_stacks, cs_stacks_of(key), sites->found);
    if (!*known && (find_native(sites, key, &site) || find_python(sites, key, &site) || find_offset(sites, key, &site)))
        *known = cs_keep_site(sites, site);
    return *known;
}

void cs_sites_start(struct cs_sites *sites, const struct cs_trace *trace, struct cs_symbols *symbols)
{
    *sites = (struct cs_sites){.trace = trace, .symbols = symbols, .directory = cs_trace_fact(trace, "directory")};
    CS_EACH(stack, trace->python_stacks) {
        struct cs_python_frame frames[CS_STARTING_FRAMES];
        size_t count = MIN(stack->count, CS_STARTING_FRAMES);
        for (size_t i = 0; i < count; i++) {
            const struct cs_frame *frame = &stack->frames[stack->count - 1 - i];
            frames[i] = (struct cs_python_frame){.path = cs_trace_string(trace, frame->place),
                                                 .function = cs_trace_string(trace, frame->function)};
        }
        cs_learn_program(&sites->program, frames, count);
    }
}

void cs_sites_free(struct cs_sites *sites)
{
    CS_EACH(site, sites->sites) {
        free((*site)->file);
        free(*site);
    }
    free(sites->sites.items);
    free(sites->found.items);
    free(sites->shown.items);
    cs_program_free(&sites->program);
    cs_map_free(&sites->by_place);
    cs_map_free(&sites->owners);
    cs_map_free(&sites->merits);
    cs_map_free(&sites->shown_by_stacks);
    cs_map_free(&sites->by_stacks);
}

/* Only the package's own name counts: an environment or a project may well be called torch. */
static const struct cs_framework *framework_in(const char *path)
{
    size_t length = 0;
    const char *package = cs_package_of(path, &length);
    const struct cs_framework *found = cs_framework_with_package(package, length);

    return found && found->name ? found : cs_framework_with_library(path);
}

const struct cs_framework *cs_framework_of(const struct cs_trace *trace)
{
    const struct cs_framework *best = trace->python_stacks.count > 1 ? &cs_framework_python : &cs_framework_native;
    struct cs_map votes = {0};
    size_t most = 0;

    CS_EACH(key, trace->keys) {
        const struct cs_stack *python = CS_DEFINED(trace->python_stacks, key->python);
        const struct cs_stack *native = CS_DEFINED(trace->native_stacks, key->native);
        const char *const paths[] = {python->count ? cs_trace_string(trace, python->frames->place) : "",
                                     native->count ? CS_DEFINED(trace->modules, native->frames->place)->name : ""};
        for (size_t i = 0; i < CS_COUNT(paths); i++) {
            const struct cs_framework *framework = framework_in(paths[i]);
            if (framework && cs_map_add(&votes, (uintptr_t)framework, 1) > most) {
                best = framework;
                most++;
            }
        }
    }
    cs_map_free(&votes);
    return best;
}
