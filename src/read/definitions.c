#include "base/mask.h"
#include "base/words.h"
#include "read/problem.h"

#define MAX_FACTS 4096U

static char *read_text(struct cs_record *record)
{
    struct cs_record text = cs_record_part(record);

    return cs_printable((const char *)text.at, MIN((size_t)(text.end - text.at), CS_MAX_TEXT_BYTES));
}

static struct cs_named read_named(const struct cs_trace *trace, struct cs_record *record)
{
    const char *detail = cs_trace_string(trace, cs_record_number(record));

    return (struct cs_named){read_text(record), detail};
}

/* The recorder of an older trace may have masked less. */
static struct cs_named read_fact(const struct cs_trace *trace, struct cs_record *record)
{
    struct cs_named fact = read_named(trace, record);
    char command[CS_MAX_TEXT_BYTES], *recorded = fact.name;
    const char *value = recorded;

    if (!strcmp(fact.detail, "command")) {
        cs_mask_command(command, sizeof command, recorded);
        value = command;
    } else if (cs_starts_with(fact.detail, "env.")) {
        value = cs_mask_variable(fact.detail, recorded);
    }
    fact.name = cs_copy(value);
    free(recorded);
    return fact;
}

static struct cs_api_row read_api(const struct cs_trace *trace, struct cs_record *record)
{
    struct cs_named named = read_named(trace, record);
    unsigned traits = trace->header.version > 1 ? (unsigned)cs_record_number(record) : 0;

    return (struct cs_api_row){.name = named.name, .library = named.detail, .traits = traits};
}

static struct cs_subject read_subject(const struct cs_trace *trace, struct cs_record *record)
{
    struct cs_subject subject = {.name = read_text(record)};

    if (trace->header.version > 1 && !*subject.name) {
        subject.fields = *record;
        free(subject.name);
        subject.name = cs_problem_in_words(subject.fields);
    }
    return subject;
}

static struct cs_context read_context(struct cs_record *record)
{
    uint64_t handle = cs_record_number(record);

    return (struct cs_context){handle, (uint32_t)cs_record_number(record)};
}

static uint32_t read_id(struct cs_record *record)
{
    uint64_t id = cs_record_number(record);

    return id < CS_MAX_IDS ? (uint32_t)id : 0;
}

static struct cs_stack read_stack(struct cs_record *record, bool has_functions)
{
    uint64_t count = cs_record_number(record), most = MIN(CS_MAX_FRAMES, (uint64_t)(record->end - record->at) / 2);
    struct cs_stack stack = {.count = (unsigned)MIN(count, most)};

    stack.frames = cs_alloc(stack.count, sizeof *stack.frames);
    for (unsigned i = 0; i < stack.count; i++) {
        stack.frames[i].place = read_id(record);
        stack.frames[i].function = has_functions ? read_id(record) : 0;
        stack.frames[i].position = cs_record_number(record);
    }
    return stack;
}

/* What a key refers to was written before it, so each id can be checked here once. */
static struct cs_key read_key(const struct cs_trace *trace, struct cs_record *record)
{
    uint64_t field[11];

    for (size_t i = 0; i < CS_COUNT(field); i++)
        field[i] = cs_record_number(record);
    return (struct cs_key){
        .api = (uint16_t)(field[0] < trace->apis.count ? field[0] : 0),
        .role = (uint16_t)(field[1] < CS_ROLE_COUNT ? field[1] : CS_ROLE_OTHER),
        .flags = (uint32_t)field[2],
        .status = (uint32_t)field[3],
        .subject = (uint32_t)(field[4] < trace->subjects.count ? field[4] : 0),
        .detail = (uint32_t)field[5],
        .python = (uint32_t)(field[6] < trace->python_stacks.count ? field[6] : 0),
        .native = (uint32_t)(field[7] < trace->native_stacks.count ? field[7] : 0),
        .range = (uint32_t)(field[8] < trace->strings.count ? field[8] : 0),
        .stream = field[9],
        .context = field[10],
    };
}

static struct cs_load read_load(struct cs_record *record)
{
    struct cs_load load;

    load.start_ns = cs_record_number(record);
    load.duration_ns = cs_record_number(record);
    load.estimated = cs_record_number(record);
    load.path = read_text(record);
    return load;
}

static void read_edge(struct cs_trace *trace, struct cs_record *record)
{
    struct cs_edge edge = {.earlier_keys = (uint32_t)trace->keys.count};

    edge.string = cs_record_number(record);
    edge.name = cs_trace_string(trace, edge.string);
    edge.flags = (unsigned)cs_record_number(record);
    edge.time_ns = cs_record_number(record);
    record->is_short |= edge.time_ns >= CS_MAX_TIME_NS - 1;
    if (!record->is_short)
        cs_regions_add_edge(&trace->regions, &edge);
}

/* Ids count up from 1. The item is read before it is added, as reading may look at the same vector. */
#define DEFINE(vector, limit, item)                                                  \
    do {                                                                             \
        if (cs_record_number(record) != (vector).count || (vector).count >= (limit)) \
            return false;                                                            \
        __auto_type value = (item);                                                  \
        *CS_PUSH(vector) = value;                                                    \
    } while (0)

static bool read_definition(struct cs_trace *trace, uint64_t tag, struct cs_record *record)
{
    if (tag == CS_TAG_STRING)
        DEFINE(trace->strings, CS_MAX_IDS, read_text(record));
    else if (tag == CS_TAG_SUBJECT)
        DEFINE(trace->subjects, CS_MAX_KEYS, read_subject(trace, record));
    else if (tag == CS_TAG_API)
        DEFINE(trace->apis, CS_MAX_APIS, read_api(trace, record));
    else if (tag == CS_TAG_MODULE)
        DEFINE(trace->modules, CS_MAX_IDS, read_named(trace, record));
    else if (tag == CS_TAG_PYTHON_STACK)
        DEFINE(trace->python_stacks, CS_MAX_IDS, read_stack(record, true));
    else if (tag == CS_TAG_NATIVE_STACK)
        DEFINE(trace->native_stacks, CS_MAX_IDS, read_stack(record, false));
    else if (tag == CS_TAG_KEY)
        DEFINE(trace->keys, CS_MAX_KEYS, read_key(trace, record));
    else if (tag == CS_TAG_FACT && trace->facts.count < MAX_FACTS)
        *CS_PUSH(trace->facts) = read_fact(trace, record);
    else if (tag == CS_TAG_LOAD && trace->loads.count < CS_MAX_IDS)
        *CS_PUSH(trace->loads) = read_load(record);
    else if (tag == CS_TAG_CONTEXT && trace->contexts.count < MAX_FACTS)
        *CS_PUSH(trace->contexts) = read_context(record);
    else if (tag == CS_TAG_EDGE)
        read_edge(trace, record);
    return !record->is_short;
}

void cs_read_definitions(struct cs_trace *trace, const struct cs_chunk_view *chunk)
{
    struct cs_record records = {chunk->records, chunk->records + chunk->header.used, false};

    while (records.at < records.end) {
        uint64_t tag = cs_record_number(&records);
        struct cs_record record = cs_record_part(&records);
        if (records.is_short || !tag || tag >= CS_TAG_FIRST_KEY || !read_definition(trace, tag, &record)) {
            cs_trace_note_damage(trace, "has a damaged definition");
            return;
        }
    }
    cs_trace_release(trace, chunk);
}
