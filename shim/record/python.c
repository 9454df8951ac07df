#include "record/python.h"

#include "base/cpython.h"
#include "record/define.h"
#include "record/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))

static struct interpreter {
    struct cs_python_layout layout;
    void *(*this_thread)(void);
    int (*is_initialized)(void);
    int (*line_at)(const void *code, int offset);
    const void *code_type;
    const void *text_type;
} interpreter CS_HOT_DATA;

static CS_HOT_DATA bool known;
static bool present;
static CS_HOT_DATA uint32_t backward_stack;

static bool inspect(const struct cs_object *object, void *data)
{
    const char *(*get_version)(void) = cs_object_symbol(object, "Py_GetVersion", NULL);
    struct interpreter found = {0};

    if (!get_version || __atomic_exchange_n(&present, true, __ATOMIC_RELAXED))
        return get_version;
    const char *version = get_version();
    unsigned long minor = cs_starts_with(version, "3.") ? strtoul(version + 2, NULL, 10) : 0;
    snprintf(data, 32, "%.*s", (int)strcspn(version, " "), version);
    const struct cs_python_layout *layout =
        cs_python_layout_of((unsigned)minor, cs_object_symbol(object, CS_PYTHON_FREE_THREADED_SYMBOL, NULL));
    found.this_thread = cs_object_symbol(object, "PyGILState_GetThisThreadState", NULL);
    found.is_initialized = cs_object_symbol(object, "Py_IsInitialized", NULL);
    found.line_at = cs_object_symbol(object, "PyCode_Addr2Line", NULL);
    /* An executable that embeds Python may hold its own copy of these two, and comes first. */
    found.code_type = cs_objects_symbol("PyCode_Type", NULL);
    found.text_type = cs_objects_symbol("PyUnicode_Type", NULL);
    bool has_symbols = found.this_thread && found.is_initialized && found.line_at && found.code_type && found.text_type;
    if (layout && has_symbols && !cs_object_symbol(object, CS_PYTHON_DEBUG_SYMBOL, NULL)) {
        found.layout = *layout;
        interpreter = found;
        __atomic_store_n(&known, true, __ATOMIC_RELEASE);
    }
    return true;
}

void cs_python_detect(void)
{
    char version[32] = "";

    if (cs_python_present())
        return;
    cs_objects_each(0, inspect, version);
    if (*version)
        cs_define_fact("version.Python", version);
    if (*version && !__atomic_load_n(&known, __ATOMIC_ACQUIRE))
        cs_define_fact("unknown-python", version);
}

void cs_python_check_loaded(void)
{
    if (__atomic_load_n(&known, __ATOMIC_ACQUIRE) &&
        cs_objects_symbol("PyCode_Addr2Line", NULL) != (void *)interpreter.line_at)
        __atomic_store_n(&known, false, __ATOMIC_RELEASE);
}

bool cs_python_present(void)
{
    return __atomic_load_n(&present, __ATOMIC_RELAXED);
}

static uint32_t define_text(const void *object)
{
    const struct cs_python_layout *layout = &interpreter.layout;
    char text[1024] = "";

    if (object && FIELD(const void *, object, layout->object.type) == interpreter.text_type) {
        unsigned state = FIELD(uint16_t, object, layout->object.text_state) >> layout->object.text_shift;
        unsigned width = state & CS_PYTHON_TEXT_WIDTH;
        size_t start = state & CS_PYTHON_TEXT_ASCII ? layout->object.ascii : layout->object.wide;
        if (state & CS_PYTHON_TEXT_COMPACT && width <= sizeof(uint32_t))
            cs_python_text((const char *)object + start, FIELD(size_t, object, layout->object.length), width, text,
                           sizeof text);
    }
    return cs_define_string(text);
}

static CS_INLINE const void *innermost_frame(const struct cs_python_layout *layout)
{
    if (!__atomic_load_n(&known, __ATOMIC_ACQUIRE) || CS_RARELY(!interpreter.is_initialized()))
        return NULL;
    const void *thread = interpreter.this_thread();
    const void *frame = thread ? FIELD(const void *, thread, layout->thread.frame) : NULL;

    return frame && layout->thread.has_cframe ? FIELD(const void *, frame, layout->thread.cframe_frame) : frame;
}

/* NULL for a frame that is the interpreter's own. */
static CS_INLINE const void *code_of(const struct cs_python_layout *layout, const void *frame)
{
    if (CS_RARELY(layout->frame.owner && FIELD(uint8_t, frame, layout->frame.owner) >= CS_PYTHON_FOREIGN_OWNER))
        return NULL;
    const void *code = (const void *)(FIELD(uintptr_t, frame, layout->frame.code) & ~(uintptr_t)CS_PYTHON_TAG_BITS);
    return CS_RARELY(!code || FIELD(const void *, code, layout->object.type) != interpreter.code_type) ? NULL : code;
}

static CS_HOT uint64_t fingerprint_frames(void)
{
    const struct cs_python_layout *layout = &interpreter.layout;
    const void *frame = innermost_frame(layout);
    uint64_t hash = 0; /* always well spread, so it need not be spread again for each frame */

    for (unsigned left = CS_MAX_FRAMES; frame && left; frame = FIELD(const void *, frame, layout->frame.back)) {
        const void *code = code_of(layout, frame);
        if (CS_RARELY(!code))
            continue;
        /* A freed code object's address may be used again, but hardly with the same file and name. */
        const uintptr_t *names = &FIELD(uintptr_t, code, layout->code.file);
        uint64_t instruction = FIELD(uint32_t, frame, layout->frame.instruction);
        hash = cs_mix(0, hash ^ ((uintptr_t)code + (instruction << 40) + 3 * names[0] + (names[1] << 17)));
        left--;
    }
    return hash;
}

/* It is inlined, so a program without Python makes no call. */
uint64_t cs_python_fingerprint(void)
{
    return __atomic_load_n(&known, __ATOMIC_RELAXED) ? fingerprint_frames() : 0;
}

static const char *bytecode_of(const struct cs_python_layout *layout, const void *frame, const void *code)
{
    size_t copy = layout->frame.copy ? FIELD(uint32_t, frame, layout->frame.copy) : 0;

    if (!copy)
        return (const char *)code + layout->code.bytecode;
    return FIELD(const char *, FIELD(const void *, code, layout->code.copies),
                 CS_PYTHON_FIRST_COPY + copy * sizeof(void *));
}

static int line_of(const struct cs_python_layout *layout, const void *frame, const void *code)
{
    long offset = layout->frame.instruction_bytes
                      ? (long)FIELD(int, frame, layout->frame.instruction) * layout->frame.instruction_bytes
                      : FIELD(const char *, frame, layout->frame.instruction) - bytecode_of(layout, frame, code);

    return interpreter.line_at(code, (int)offset);
}

static uint32_t define_stack(void)
{
    const struct cs_python_layout *layout = &interpreter.layout;
    uint64_t fields[CS_MAX_FIELDS];
    unsigned count = 0;

    for (const void *frame = innermost_frame(layout); frame && count < CS_MAX_FRAMES;
         frame = FIELD(const void *, frame, layout->frame.back)) {
        const void *code = code_of(layout, frame);
        if (!code)
            continue;
        const void *const *names = &FIELD(const void *, code, layout->code.file);
        int line = line_of(layout, frame, code);
        fields[1 + 3 * count] = define_text(names[0]);
        fields[2 + 3 * count] = define_text(names[1]);
        fields[3 + 3 * count++] = line > 0 ? (uint64_t)line : 0;
    }
    fields[0] = count;
    /* Two instructions of one line are one stack. */
    uint64_t content = CS_MEMO_PYTHON + 1;
    for (unsigned i = 0; i <= 3 * count; i++)
        content = cs_mix(content, fields[i]);
    return count ? cs_define(CS_TAG_PYTHON_STACK, content, fields, 1 + 3 * count, NULL) : 0;
}

uint32_t cs_python_stack(uint64_t fingerprint)
{
    uint64_t hash = cs_mix(CS_MEMO_PYTHON, fingerprint);
    uint32_t id = fingerprint ? (uint32_t)cs_memo_get(hash) : 0;

    if (id || !fingerprint || !cs_memo_has_room())
        return id;
    id = define_stack();
    cs_memo_offer(hash, id);
    return id;
}

void cs_python_begin_backward(void)
{
    __atomic_store_n(&backward_stack, cs_python_stack(cs_python_fingerprint()), __ATOMIC_RELAXED);
}

uint32_t cs_python_backward_stack(void)
{
    return __atomic_load_n(&backward_stack, __ATOMIC_RELAXED);
}

void cs_python_forget(void)
{
    backward_stack = 0;
    present = known = false;
}
