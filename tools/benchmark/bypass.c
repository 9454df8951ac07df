/* Takes the shim out of a running process and puts it back, so that one process can be timed both ways. Every word in
 * the libraries' data that leads to a thunk is made to lead to the real function, as it does without the shim. */
#include "arch/entry.h"

#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_ROUTES 65536

static struct route {
    uintptr_t *word;
    uintptr_t thunk;
    uintptr_t real;
} routes[MOST_ROUTES];

static size_t route_count;
static uintptr_t thunks, slots;

static uintptr_t *real_of(uintptr_t slot)
{
    return (uintptr_t *)(slots + slot * CS_SLOT_BYTES + CS_SLOT_REAL);
}

static void search(uintptr_t start, uintptr_t end)
{
    uintptr_t page = start - start % (uintptr_t)getpagesize();

    if (mprotect((void *)page, end - page, PROT_READ | PROT_WRITE))
        abort();
    for (uintptr_t *word = (uintptr_t *)(start - start % sizeof *word); (uintptr_t)(word + 1) <= end; word++) {
        uintptr_t slot = (*word - thunks) / CS_THUNK_BYTES;
        if (slot < CS_SLOT_COUNT && *real_of(slot) && route_count < MOST_ROUTES)
            routes[route_count++] = (struct route){word, *word, *real_of(slot)};
    }
}

static int search_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size, (void)data;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        bool is_ours = slots - start < segment->p_memsz || (uintptr_t)routes - start < segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && !is_ours)
            search(start, start + segment->p_memsz);
    }
    return 0;
}

/* Takes the addresses of the shim's cs_thunks and cs_slots. No thread may be in a call during any of these functions.
 */
void find_routes(uintptr_t shims_thunks, uintptr_t shims_slots)
{
    thunks = shims_thunks;
    slots = shims_slots;
    dl_iterate_phdr(search_object, NULL);
}

void bypass(bool is_bypassed)
{
    for (size_t i = 0; i < route_count; i++)
        *routes[i].word = is_bypassed ? routes[i].real : routes[i].thunk;
}

/* From now on, a call that still goes through a thunk ends the process. */
void forbid_thunks(void)
{
    for (uintptr_t slot = 0; slot < CS_SLOT_COUNT; slot++)
        *real_of(slot) = (uintptr_t)abort;
}
