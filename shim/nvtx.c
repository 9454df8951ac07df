#include "nvtx.h"

#include "decode/nvidia.h"
#include "record/define.h"
#include "session.h"

#include <ctype.h>
#include <stdlib.h>

#define VARIABLE "NVTX_INJECTION64_PATH"
#define MAX_DEPTH 16
#define NAME_SLOTS 1024U
#define PROBES 16

/* A range may open before the trace does, so its name waits here until a call needs it. */
static struct name {
    uint64_t hash;
    uint32_t string;
    char text[52];
} names[NAME_SLOTS];

static __thread unsigned depth;
static __thread uint16_t open_ranges[MAX_DEPTH]; /* slots, plus 1 */

static bool is_preloaded(void)
{
    const char *preload = getenv("LD_PRELOAD");

    return preload && strstr(preload, "libcoldspot");
}

void cs_nvtx_offer(void)
{
    struct cs_object self;

    if (is_preloaded() && cs_object_at((uintptr_t)cs_nvtx_offer, &self))
        setenv(VARIABLE, self.path, 0);
}

bool cs_nvtx_loaded_us(void)
{
    const char *tool = getenv(VARIABLE);

    return tool && strstr(tool, "libcoldspot") && !is_preloaded();
}

/* "step 1" and "step 2" are one range, "step #", or every step would need keys of its own. "layer1" keeps its name. */
static void generalise(const char *message, char *text, size_t size)
{
    size_t length = 0;

    for (const char *at = message; *at && length + 1 < size; at++) {
        bool counts = isdigit((unsigned char)*at) && !(length && isalnum((unsigned char)text[length - 1]));
        if (!counts || !length || text[length - 1] != '#')
            text[length++] = (char)(counts ? '#' : *at);
    }
    text[length] = 0;
}

static uint16_t find_slot(const char *message)
{
    char text[sizeof names->text];

    generalise(message, text, sizeof text);
    uint64_t hash = cs_mix_text(0, text) | 1;
    for (unsigned probe = 0; probe < PROBES; probe++) {
        unsigned at = (unsigned)((hash >> 32) + probe) % NAME_SLOTS;
        if (!__atomic_load_n(&names[at].hash, __ATOMIC_ACQUIRE)) {
            cs_lock();
            if (!names[at].hash) {
                memcpy(names[at].text, text, strlen(text) + 1);
                __atomic_store_n(&names[at].hash, hash, __ATOMIC_RELEASE);
            }
            cs_unlock();
        }
        if (__atomic_load_n(&names[at].hash, __ATOMIC_ACQUIRE) == hash)
            return (uint16_t)(at + 1);
    }
    return 0;
}

static int push(const char *message)
{
    uint16_t slot = message && depth < MAX_DEPTH ? find_slot(message) : 0;

    if (depth < MAX_DEPTH)
        open_ranges[depth] = slot || !depth ? slot : open_ranges[depth - 1];
    depth++;
    return CS_NVTX_NO_TRACKING;
}

static int push_with_attributes(const struct cs_nvtx_attributes *attributes)
{
    return push(attributes && attributes->message_type == CS_NVTX_ASCII ? attributes->message : NULL);
}

static int push_wide(const void *message)
{
    (void)message;
    return push(NULL);
}

/* All four return what NVTX does without a tool. */
static int pop(void)
{
    depth -= depth > 0;
    return CS_NVTX_NO_TRACKING;
}

static __attribute__((noinline)) uint32_t innermost_range(void)
{
    unsigned slot = open_ranges[MIN(depth, MAX_DEPTH) - 1];
    struct name *name = slot ? &names[slot - 1] : NULL;

    if (name && !__atomic_load_n(&name->string, __ATOMIC_RELAXED))
        __atomic_store_n(&name->string, cs_define_string(name->text), __ATOMIC_RELAXED);
    return name ? __atomic_load_n(&name->string, __ATOMIC_RELAXED) : 0;
}

uint32_t cs_current_range(void)
{
    return CS_RARELY(depth) ? innermost_range() : 0;
}

void cs_nvtx_forget(void)
{
    for (unsigned i = 0; i < NAME_SLOTS; i++)
        if (names[i].string)
            names[i].string = 0;
}

EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));
EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    const struct cs_nvtx_callbacks *callbacks = cs_session_started() ? get_export_table(CS_NVTX_CALLBACKS) : NULL;
    void ***table = NULL;
    unsigned count = 0;

    if (!callbacks || !callbacks->get_table(CS_NVTX_CORE, &table, &count) || count <= CS_NVTX_POP)
        return 0;
    *table[CS_NVTX_PUSH_EX] = push_with_attributes;
    *table[CS_NVTX_PUSH_A] = push;
    *table[CS_NVTX_PUSH_W] = push_wide;
    *table[CS_NVTX_POP] = pop;
    return 1;
}
