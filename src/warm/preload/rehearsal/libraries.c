#include "warm/preload/rehearsal/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

struct search {
    const struct cs_library_file *wanted;
    bool is_found;
    bool is_stale;
    char path[PATH_MAX];
    struct cs_loaded loaded;
};

static int count_loads(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = object->dlpi_adds;
    return 1;
}

static uintptr_t bytes_of(const struct dl_phdr_info *object)
{
    uintptr_t bytes = 0;

    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD)
            bytes = MAX(bytes, (uintptr_t)(segment->p_vaddr + segment->p_memsz));
    return bytes;
}

/* The same build in another directory will do, but the recorded path is preferred. */
static int consider(struct dl_phdr_info *object, size_t size, void *data)
{
    struct search *search = data;
    bool has_path = !strcmp(object->dlpi_name, search->wanted->path);

    (void)size;
    if (strcmp(cs_basename(object->dlpi_name), cs_basename(search->wanted->path)) != 0)
        return 0;
    if (cs_library_identity(object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum) != search->wanted->identity) {
        search->is_stale = has_path;
    } else {
        search->is_found = true;
        search->loaded = (struct cs_loaded){.base = object->dlpi_addr, .bytes = bytes_of(object)};
        snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    }
    return has_path;
}

/* An object is listed before its constructors have registered its kernels. dlopen waits for the load to end. */
static bool hold(struct search *search)
{
    const struct link_map *map;

    search->loaded.handle = dlopen(*search->path ? search->path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    return search->loaded.handle && !dlinfo(search->loaded.handle, RTLD_DI_LINKMAP, &map) &&
           map->l_addr == search->loaded.base;
}

void cs_libraries_look(struct cs_libraries *libraries, const struct cs_script *script)
{
    unsigned long long loads = 0;

    dl_iterate_phdr(count_loads, &loads);
    if (loads == libraries->loads_seen)
        return;
    libraries->loads_seen = loads;
    for (size_t i = 0; i < script->library_count; i++) {
        if ((libraries->ready | libraries->stale) >> i & 1)
            continue;
        struct search search = {.wanted = script->libraries[i]};
        dl_iterate_phdr(consider, &search);
        if (search.is_stale) {
            libraries->stale |= 1ULL << i;
        } else if (search.is_found && hold(&search)) {
            libraries->loaded[i] = search.loaded;
            libraries->ready |= 1ULL << i;
        }
    }
}
