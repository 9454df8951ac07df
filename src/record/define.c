#include "record/define.h"

#include "format/varint.h"
#include "record/file.h"

#define SPARE_KEYS 4096U
#define FIRST_CHUNK_BYTES (2 * CS_PAGE_BYTES)
#define LARGEST_CHUNK_BYTES (16 * CS_PAGE_BYTES)

static struct {
    struct cs_chunk *chunk;
    uint32_t last_id[CS_TAG_FIRST_KEY];
    uint64_t written_bytes;
    bool full;
    bool overflowed;
    uint8_t body[(CS_MAX_FIELDS + 2) * CS_VARINT_MAX_BYTES + CS_MAX_TEXT_BYTES];
} state;

static bool make_room(size_t bytes, enum cs_priority priority)
{
    if (cs_chunk_room(state.chunk) >= bytes)
        return true;
    size_t least = roundup(bytes + sizeof(struct cs_chunk), CS_PAGE_BYTES);
    size_t ample = MIN(MAX(state.written_bytes / 2, FIRST_CHUNK_BYTES), LARGEST_CHUNK_BYTES);
    size_t wanted = MAX(least, roundup(ample, CS_PAGE_BYTES));
    struct cs_chunk *chunk = cs_file_add_chunk(CS_CHUNK_DEFINITIONS, 0, (uint32_t)wanted, priority);
    if (!chunk)
        chunk = cs_file_add_chunk(CS_CHUNK_DEFINITIONS, 0, (uint32_t)least, priority);
    if (!chunk) {
        __atomic_store_n(&state.full, true, __ATOMIC_RELAXED);
        return false;
    }
    cs_chunk_unmap(state.chunk);
    state.chunk = chunk;
    return true;
}

static bool append(enum cs_tag tag, uint32_t id, const uint64_t *fields, unsigned count, const char *text,
                   enum cs_priority priority)
{
    uint8_t *end = id ? cs_varint_put(state.body, id) : state.body;

    for (unsigned i = 0; i < count; i++)
        end = cs_varint_put(end, fields[i]);
    if (text) {
        size_t length = strnlen(text, CS_MAX_TEXT_BYTES - 1);
        end = mempcpy(cs_varint_put(end, length), text, length);
    }
    size_t bytes = (size_t)(end - state.body);
    if (!make_room(bytes + 4, priority))
        return false;
    uint8_t *out = cs_varint_put(cs_varint_put(cs_chunk_next(state.chunk), tag), bytes);
    cs_chunk_commit(state.chunk, mempcpy(out, state.body, bytes));
    state.written_bytes += bytes;
    return true;
}

static bool has_room(void)
{
    return cs_memo_has_room() && !__atomic_load_n(&state.full, __ATOMIC_RELAXED);
}

/* A limit of 0 marks what the totals cannot do without. It may use the last of the room. */
static uint32_t define(enum cs_tag tag, uint64_t hash, const uint64_t *fields, unsigned count, const char *text,
                       uint32_t limit)
{
    uint32_t id = (uint32_t)cs_memo_get(hash);
    bool vital = !limit;

    if (id || !(vital || has_room()))
        return id;
    if (vital)
        limit = tag == CS_TAG_API ? CS_MAX_APIS : tag == CS_TAG_KEY ? CS_MAX_KEYS : CS_MAX_IDS;
    cs_lock();
    id = (uint32_t)cs_memo_get(hash);
    if (!id && state.last_id[tag] + 1 < limit &&
        append(tag, state.last_id[tag] + 1, fields, count, text, vital ? CS_PRIORITY_VITAL : CS_PRIORITY_DEFINITION)) {
        id = ++state.last_id[tag];
        cs_memo_put(hash, id);
    }
    cs_unlock();
    return id;
}

uint32_t cs_define(enum cs_tag tag, uint64_t hash, const uint64_t *fields, unsigned count, const char *text)
{
    return define(tag, hash, fields, count, text, CS_MAX_IDS);
}

uint32_t cs_define_string(const char *text)
{
    return cs_define(CS_TAG_STRING, cs_mix_text(CS_MEMO_STRING, text), NULL, 0, text);
}

static uint32_t define_vital_string(const char *text)
{
    return define(CS_TAG_STRING, cs_mix_text(CS_MEMO_STRING, text), NULL, 0, text, 0);
}

uint32_t cs_define_api(const char *name, const char *library)
{
    uint64_t field = define_vital_string(library);

    return define(CS_TAG_API, cs_mix_text(CS_MEMO_API, name), &field, 1, name, 0);
}

uint32_t cs_define_subject(uint64_t identity, const char *description)
{
    return define(CS_TAG_SUBJECT, cs_mix(CS_MEMO_SUBJECT, identity), NULL, 0, description, CS_MAX_KEYS);
}

uint32_t cs_define_named_subject(const char *name)
{
    return cs_define_subject(cs_mix_text(0, name), name);
}

static uint32_t define_key(const struct cs_key *key, uint32_t limit)
{
    const uint64_t fields[] = {key->api,    key->role,   key->flags, key->status, key->subject, key->detail,
                               key->python, key->native, key->range, key->stream, key->context};

    return define(CS_TAG_KEY, cs_key_hash(key), fields, CS_COUNT(fields), NULL, limit);
}

uint32_t cs_define_key(struct cs_key *key)
{
    uint32_t id = define_key(key, CS_MAX_KEYS - SPARE_KEYS);

    if (id)
        return id;
    if (!__atomic_exchange_n(&state.overflowed, true, __ATOMIC_RELAXED))
        cs_define_fact("overflow", "1");
    *key = (struct cs_key){
        .api = key->api,
        .role = key->role,
        .flags = key->flags & ~(uint32_t)CS_KEY_STREAM,
        .status = key->status,
        .detail = key->role == CS_ROLE_COPY ? key->detail : 0,
    };
    return define_key(key, 0);
}

void cs_define_fact(const char *name, const char *value)
{
    uint64_t field = define_vital_string(name);

    cs_lock();
    append(CS_TAG_FACT, 0, &field, 1, value, CS_PRIORITY_VITAL);
    cs_unlock();
}

void cs_define_load(const char *path, uint64_t start_ns, uint64_t duration_ns, bool estimated)
{
    const uint64_t fields[] = {start_ns, duration_ns, estimated};

    if (!has_room())
        return;
    cs_lock();
    append(CS_TAG_LOAD, 0, fields, CS_COUNT(fields), path, CS_PRIORITY_DEFINITION);
    cs_unlock();
}

void cs_define_forget(void)
{
    memset(&state, 0, sizeof state);
    cs_memo_clear();
}
