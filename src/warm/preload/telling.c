#include "warm/preload/telling.h"

#include "format/basics.h"
#include "format/shared_log.h"

#include <unistd.h>

static struct cs_journal *journal;

bool cs_journal_is_open(void)
{
    return journal && __atomic_load_n(&journal->state, __ATOMIC_RELAXED) == CS_JOURNAL_OPEN;
}

void cs_tell(enum cs_entry_kind kind, const char *path, uint64_t offset, uint64_t length)
{
    size_t path_bytes = strlen(path) + 1, bytes = roundup(sizeof(struct cs_journal_entry) + path_bytes, 8);
    uint64_t at = __atomic_fetch_add(&journal->claimed, bytes, __ATOMIC_RELAXED);

    if (at + bytes > sizeof journal->entries)
        return;
    struct cs_journal_entry *entry = (struct cs_journal_entry *)(journal->entries + at);
    entry->kind = kind;
    entry->pid = (uint64_t)getpid();
    entry->offset = offset;
    entry->length = length;
    memcpy(entry->path, path, path_bytes);
    __atomic_store_n(&entry->bytes, (uint32_t)bytes, __ATOMIC_RELEASE);
}

void cs_journal_join(void)
{
    journal = cs_map_shared_log(CS_JOURNAL_VARIABLE, sizeof *journal, CS_JOURNAL_MAGIC);
}

/* A program built with AddressSanitizer exits at once if any library is preloaded before the sanitizer's own. */
HOOK const char *__asan_default_options(void);
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
