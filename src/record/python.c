#include "record/python.h"

#include "record/define.h"
#include "record/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIELD(type, object, offset) (*(type const *)((const char *)(object) + (offset)))
#define TYPE_OFFSET 8
#define TEXT_LENGTH_OFFSET 16
#define TEXT_STATE_OFFSET 32
#define FIRST_FOREIGN_OWNER 3

/* Offsets in CPython's own structures, for 64-bit release builds with the GIL. */
struct layout {
    unsigned minor;
    unsigned thread_frame;
    int cframe_frame; /* from the cframe that thread_frame points to, or -1 if it points to the frame */
    unsigned frame_back;
    unsigned frame_code;
    unsigned frame_instruction;
    unsigned frame_owner;       /* 0 where every frame runs Python code */
    unsigned instruction_bytes; /* of f_lasti's unit, or 0 where the frame holds a pointer */
    unsigned code_bytecode;
    unsigned code_file; /* the function's name follows it */
    unsigned ascii_data;
    unsigned wide_data;
};

static const struct layout layouts[] = {
    {9, 24, -1, 24, 32, 104, 0, 1, 0, 104, 48, 72},  {10, 24, -1, 24, 32, 96, 0, 2, 0, 104, 48, 72},
    {11, 56, 8, 48, 32, 56, 0, 0, 184, 112, 48, 72}, {12, 56, 0, 8, 0, 56, 70, 0, 192, 112, 40, 56},
    {13, 72, -1, 8, 0, 56, 70, 0, 200, 112, 40, 56}, {14, 72, -1, 8, 0, 56, 74, 0, 208, 112, 40, 56},
};

static struct interpreter {
    struct layout layout;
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
    for (size_t i = 0; i < CS_COUNT(layouts); i++)
        if (layouts[i].minor == minor)
            found.layout = layouts[i];
    found.this_thread = cs_object_symbol(object, "PyGILState_GetThisThreadState", NULL);
    found.is_initialized = cs_object_symbol(object, "Py_IsInitialized", NULL);
    found.line_at = cs_object_symbol(object, "PyCode_Addr2Line", NULL);
    /* An executable that embeds Python may hold its own copy of these two, and comes first. */
    found.code_type = cs_objects_symbol("PyCode_Type", NULL);
    found.text_type = cs_objects_symbol("PyUnicode_Type", NULL);
    bool other_layout = strstr(version, "free-threading") || cs_object_symbol(object, "_Py_NegativeRefcount", NULL) ||
                        cs_object_symbol(object, "_Py_MergeZeroLocalRefcount", NULL);
    if (found.layout.minor && !other_layout && found.this_thread && found.is_initialized && found.line_at &&
        found.code_type && found.text_type) {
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

static char *put_utf8(char *out, uint32_t code)
{
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) { /* the second is a path's undecodable byte */
        *out++ = (char)code;
        return out;
    }
    unsigned tail = 1 + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)((0xff80U >> tail) | code >> (6 * tail));
    while (tail--)
        *out++ = (char)(0x80 | ((code >> (6 * tail)) & 0x3f));
    return out;
}

static void read_text(const void *object, char *text, size_t size)
{
    char *out = text;

    if (object && FIELD(const void *, object, TYPE_OFFSET) == interpreter.text_type) {
        unsigned state = FIELD(uint8_t, object, TEXT_STATE_OFFSET), width = state >> 2 & 7;
        bool compact = state & 0x20, ascii = state & 0x40;
        const char *data =
            (const char *)object + (ascii ? interpreter.layout.ascii_data : interpreter.layout.wide_data);
        size_t length = compact && width <= 4 ? FIELD(size_t, object, TEXT_LENGTH_OFFSET) : 0;
        for (size_t i = 0; i < length && out + 5 < text + size; i++) {
            uint32_t code = 0;
            memcpy(&code, data + i * width, width);
            out = put_utf8(out, code);
        }
    }
    *out = 0;
}

static uint32_t define_text(const void *object)
{
    char text[1024];

    read_text(object, text, sizeof text);
    return cs_define_string(text);
}

static CS_INLINE const void *innermost_frame(const struct layout *layout)
{
    if (!__atomic_load_n(&known, __ATOMIC_ACQUIRE) || CS_RARELY(!interpreter.is_initialized()))
        return NULL;
    const void *thread = interpreter.this_thread();
    const void *frame = thread ? FIELD(const void *, thread, layout->thread_frame) : NULL;

    return frame && layout->cframe_frame >= 0 ? FIELD(const void *, frame, layout->cframe_frame) : frame;
}

/* NULL for a frame that is the interpreter's own. */
static CS_INLINE const void *code_of(const struct layout *layout, const void *frame)
{
    if (CS_RARELY(layout->frame_owner && FIELD(uint8_t, frame, layout->frame_owner) >= FIRST_FOREIGN_OWNER))
        return NULL;
    const void *code = (const void *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)3);
    return CS_RARELY(!code || FIELD(const void *, code, TYPE_OFFSET) != interpreter.code_type) ? NULL : code;
}

CS_HOT uint64_t cs_python_fingerprint(void)
{
    const struct layout *layout = &interpreter.layout;
    const void *frame = innermost_frame(layout);
    uint64_t hash = 0;

    for (unsigned left = CS_MAX_FRAMES; frame && left; frame = FIELD(const void *, frame, layout->frame_back)) {
        const void *code = code_of(layout, frame);
        if (CS_RARELY(!code))
            continue;
        /* A freed code object's address may be used again, but hardly with the same file and name. */
        const uintptr_t *names = &FIELD(uintptr_t, code, layout->code_file);
        uint64_t instruction = FIELD(uint32_t, frame, layout->frame_instruction);
        hash = cs_mix(hash, (uintptr_t)code + (instruction << 40) + 3 * names[0] + (names[1] << 17));
        left--;
    }
    return hash;
}

static int line_of(const struct layout *layout, const void *frame, const void *code)
{
    long offset =
        layout->instruction_bytes
            ? (long)FIELD(int, frame, layout->frame_instruction) * layout->instruction_bytes
            : FIELD(const char *, frame, layout->frame_instruction) - (const char *)code - layout->code_bytecode;

    return interpreter.line_at(code, (int)offset);
}

static uint32_t define_stack(void)
{
    const struct layout *layout = &interpreter.layout;
    uint64_t fields[CS_MAX_FIELDS];
    unsigned count = 0;

    for (const void *frame = innermost_frame(layout); frame && count < CS_MAX_FRAMES;
         frame = FIELD(const void *, frame, layout->frame_back)) {
        const void *code = code_of(layout, frame);
        if (!code)
            continue;
        const void *const *names = &FIELD(const void *, code, layout->code_file);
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
