#include "route/imports.h"

#include "format/basics.h"
#include "record/native.h"
#include "record/python.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES 4096U
#define ATTEMPTS 4

/* Changed only during a walk of the objects, and walks do not overlap. */
static struct {
    struct cs_object_counts counts;
    unsigned noticed;
    unsigned patched;
    unsigned at_start; /* the program, its libraries and the preloaded ones, which come first in every search */
    bool any_library;
} known;

/* The kernel adds 0 to the word, and fails cleanly where it may not. */
static bool is_writable(void *address)
{
    return syscall(SYS_futex, address, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

static bool in_segment(const struct cs_object *object, uintptr_t address, unsigned type, unsigned flags)
{
    for (unsigned i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->base + segment->p_vaddr, end = start + segment->p_memsz;
        if (type == PT_GNU_RELRO)
            end -= end % PAGE_BYTES;
        if (segment->p_type == type && (segment->p_flags & flags) == flags && address >= start && address < end)
            return true;
    }
    return false;
}

static void replace(const struct cs_object *object, void **import, void *old, void *thunk)
{
    uintptr_t address = (uintptr_t)import;
    void *page = (void *)(address - address % PAGE_BYTES);

    if (thunk == old || !in_segment(object, address, PT_LOAD, PF_W))
        return;
    bool sealed = in_segment(object, address, PT_GNU_RELRO, 0) && !is_writable(import);
    if (sealed && mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE))
        return;
    __atomic_compare_exchange_n(import, &old, thunk, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (sealed)
        mprotect(page, PAGE_BYTES, PROT_READ);
}

static void patch_import(const struct cs_object *object, const ElfW(Rela) * relocation)
{
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    size_t index = ELF64_R_SYM(relocation->r_info);
    void **import = (void **)(object->base + relocation->r_offset);

    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) || !index ||
        relocation->r_addend || (uintptr_t)import % sizeof(void *) || object->symbols[index].st_shndx != SHN_UNDEF)
        return;
    struct cs_slot unbound = {.import = import, .symbol = object->strings + object->symbols[index].st_name};
    unbound.api = cs_api_by_symbol(unbound.symbol, &unbound.per_thread);
    if (!unbound.api)
        return;
    void *target = __atomic_load_n(import, __ATOMIC_RELAXED);
    if (type != R_X86_64_JUMP_SLOT || (uintptr_t)target < object->start || (uintptr_t)target >= object->end) {
        replace(object, import, target, cs_wrap_symbol(unbound.symbol, target, object->start));
        return;
    }
    const struct cs_library *importer = cs_library_at(object->start);
    if (importer && importer->kind == unbound.api->library)
        return;
    unbound.real = target; /* the object's own stub, which calls the loader */
    unbound.version = cs_object_needed_version(object, index);
    replace(object, import, target, cs_slot_thunk(&unbound));
}

static bool patch(const struct cs_object *object, void *unused)
{
    const ElfW(Rela) *calls = cs_object_table(object, DT_JMPREL), *data = cs_object_table(object, DT_RELA);
    size_t call_count = calls ? cs_object_tag(object, DT_PLTRELSZ) / sizeof *calls : 0;
    size_t data_count = data ? cs_object_tag(object, DT_RELASZ) / sizeof *data : 0;

    (void)unused;
    known.patched++;
    if (!object->symbols || !object->strings)
        return false;
    for (size_t i = 0; i < call_count; i++)
        patch_import(object, &calls[i]);
    for (size_t i = cs_object_tag(object, DT_RELACOUNT); i < data_count; i++)
        patch_import(object, &data[i]);
    return false;
}

static bool notice(const struct cs_object *object, void *unused)
{
    (void)unused;
    known.noticed++;
    known.any_library |= cs_library_notice(object);
    return false;
}

static bool same_counts(struct cs_object_counts a, struct cs_object_counts b)
{
    return a.adds == b.adds && a.subs == b.subs;
}

struct update {
    struct cs_object_counts settled;
    bool done;
};

/* Runs as the first step of a walk, to hold the list still. */
static bool catch_up(const struct cs_object *first, void *data)
{
    struct update *update = data;
    struct cs_object_counts now = cs_objects_count();

    (void)first;
    update->done = same_counts(now, known.counts);
    if (update->done || !same_counts(now, update->settled))
        return true;
    bool unloaded = now.subs != known.counts.subs;
    if (unloaded) {
        known.noticed = known.patched = 0;
        cs_native_invalidate();
        cs_python_check_loaded();
        cs_libraries_begin_census();
    }
    cs_objects_each(known.noticed, notice, NULL);
    if (unloaded)
        cs_libraries_end_census();
    if (!known.at_start)
        __atomic_store_n(&known.at_start, known.noticed, __ATOMIC_RELAXED);
    if (known.any_library)
        cs_objects_each(known.patched, patch, NULL);
    known.counts = now;
    update->done = true;
    return true;
}

/* An object is on the list before it is relocated, and must not be touched until then. dladdr waits for a dlopen on
 * any other thread, so whatever was on the list before it is ready after it. */
void cs_imports_update(void)
{
    struct update update = {0};
    Dl_info unused;

    cs_objects_each(0, catch_up, &update);
    for (unsigned attempt = 0; attempt < ATTEMPTS && !update.done; attempt++) {
        update.settled = cs_objects_count();
        dladdr(&known, &unused);
        cs_objects_each(0, catch_up, &update);
    }
}

static void *point_at(const struct cs_slot *unbound, void *real)
{
    void *target = cs_wrap_symbol(unbound->symbol, real, 0);

    __atomic_store_n(unbound->import, target, __ATOMIC_RELEASE);
    return target;
}

struct definitions {
    const struct cs_slot *unbound;
    unsigned objects;
    unsigned count;
    void *first;
    const char *soname;
    bool at_start;
};

static bool count_definition(const struct cs_object *object, void *data)
{
    struct definitions *found = data;
    void *address = cs_object_symbol(object, found->unbound->symbol, found->unbound->version);

    if (address && !found->count++) {
        found->first = address;
        found->soname = object->soname;
        found->at_start = found->objects < __atomic_load_n(&known.at_start, __ATOMIC_RELAXED);
    }
    found->objects++;
    return false;
}

void *cs_import_bind(const struct cs_slot *unbound)
{
    struct definitions found = {.unbound = unbound};
    struct cs_object importer;

    cs_objects_each(0, count_definition, &found);
    /* Another tool's wrapper will take the call. Timing that as CUDA's would hide the calls that it makes. */
    if (found.at_start && !cs_library_at((uintptr_t)found.first)) {
        __atomic_store_n(unbound->import, (void *)unbound->real, __ATOMIC_RELEASE);
        return (void *)unbound->real;
    }
    /* A library that the importer does not name stays loaded only if the loader itself binds the import. */
    bool stays = found.at_start || (found.count == 1 && cs_object_at((uintptr_t)unbound->import, &importer) &&
                                    cs_object_needs(&importer, found.soname));
    return found.count == 1 && stays ? point_at(unbound, found.first) : NULL;
}

void *cs_import_adopt(const struct cs_slot *unbound)
{
    void *bound = __atomic_load_n(unbound->import, __ATOMIC_ACQUIRE);

    return cs_slot_at(bound) ? bound : point_at(unbound, bound);
}
