/* A libFuzzer target: any bytes go through the reader, the model, the rules and the dump. */
#include "render/dump.h"
#include "report/merge.h"
#include "report/process.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

static void report(struct cs_trace *trace)
{
    struct cs_report_options options = CS_WHOLE_RUN;
    struct cs_symbols *symbols = cs_symbols_new();
    struct cs_merge *merge = cs_merge_begin();

    cs_merge_add(merge, cs_report_process(trace, &options, symbols));
    json_decref(cs_merge_end(merge));
    cs_symbols_free(symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static FILE *nowhere;
    struct cs_trace trace;
    char *error = NULL;

    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    if (cs_trace_open_memory(&trace, "fuzzed.cst", bytes, size, &error)) {
        free(error);
        return 0;
    }
    report(&trace);
    cs_render_dump(nowhere, &trace);
    cs_trace_close(&trace);
    return 0;
}

/* A trace is mostly padding, so most mutations are aimed at a header or at a chunk's records. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    const size_t pages = size / CS_PAGE_BYTES;
    const unsigned choice = seed % 16;
    struct cs_chunk chunk;

    if (!choice || pages < 2)
        return LLVMFuzzerMutate(bytes, size, capacity);
    for (size_t at = seed / 16 % pages * CS_PAGE_BYTES; at; at -= CS_PAGE_BYTES) {
        memcpy(&chunk, bytes + at, sizeof chunk);
        size_t room = cs_excess(MIN(chunk.bytes, size - at), sizeof chunk);
        if (chunk.magic != CS_CHUNK_MAGIC)
            continue;
        if (choice == 1 || !chunk.used || chunk.used > room) {
            LLVMFuzzerMutate(bytes + at, sizeof chunk, sizeof chunk);
        } else {
            chunk.used = (uint32_t)LLVMFuzzerMutate(bytes + at + sizeof chunk, chunk.used, room);
            memcpy(bytes + at, &chunk, sizeof chunk);
        }
        return size;
    }
    LLVMFuzzerMutate(bytes, sizeof(struct cs_file_header), sizeof(struct cs_file_header));
    return size;
}
