#include "thread/slot.h"

#include "format/basics.h"

_Static_assert(sizeof(struct cs_slot) == CS_SLOT_BYTES && offsetof(struct cs_slot, way) == CS_SLOT_WAY &&
                   offsetof(struct cs_slot, real) == CS_SLOT_REAL &&
                   offsetof(struct cs_slot, counter) == CS_SLOT_COUNTER,
               "the assembly knows this layout");

struct cs_slot cs_slots[CS_SLOT_COUNT];
static unsigned claimed;

static unsigned slots_in_use(void)
{
    return MIN(__atomic_load_n(&claimed, __ATOMIC_RELAXED), CS_SLOT_COUNT);
}

struct cs_slot *cs_slot_claim(void)
{
    unsigned index = slots_in_use() < CS_SLOT_COUNT ? __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED) : CS_SLOT_COUNT;

    return index < CS_SLOT_COUNT ? &cs_slots[index] : NULL;
}

void cs_slots_forget_ids(void)
{
    for (unsigned i = 0; i < slots_in_use(); i++)
        cs_slots[i].api_id = 0;
}
