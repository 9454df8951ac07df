/* Small things that every part uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define CS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CS_US 1000ULL
#define CS_MS 1000000ULL
#define CS_SECOND 1000000000ULL
#define CS_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define CS_RARELY(condition) __builtin_expect(!!(condition), 0)

/* The system's MIN and MAX evaluate an argument twice. That bounds nothing if it is read from a clock, or from memory
 * that another thread or process writes. These evaluate each once. The comparison that never runs is there for the
 * compiler's warning about mixed signs. */
#undef MIN
#undef MAX
#define MIN(a, b) CS_PICK(a, <, b, __COUNTER__)
#define MAX(a, b) CS_PICK(a, >, b, __COUNTER__)
#define CS_PICK(a, beats, b, unique) CS_PICK_NAMED(a, beats, b, unique)
#define CS_PICK_NAMED(a, beats, b, unique)                                 \
    __extension__({                                                        \
        if (0)                                                             \
            (void)((a)beats(b));                                           \
        __typeof__(1 ? (a) : (b)) left##unique = (a), right##unique = (b); \
        left##unique beats right##unique ? left##unique : right##unique;   \
    })

/* Between two calls, the program drives the recorder out of the processor's caches. So the code and the variables that
 * every call needs are kept together, on as few lines and pages as can be. */
#define CS_HOT __attribute__((hot, noinline))
#define CS_COLD __attribute__((cold, noinline))
#define CS_INLINE inline __attribute__((always_inline))
#define CS_HOT_DATA __attribute__((section(".data.hot")))

/* For what runs before a sanitizer has started, or beneath it, in a shim that is built with one. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* a - b, or 0 where that would be negative. */
static inline uint64_t cs_excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* Adds value to a running hash. It tells things apart; it is no defence against an adversary. The hash is
 * spread first, or a small one, such as a name space, could be cancelled by a few bits of an address. */
static inline uint64_t cs_mix(uint64_t hash, uint64_t value)
{
    __uint128_t product =
        (__uint128_t)((hash * 0xd6e8feb86659fd93ULL) ^ value ^ 0x2d358dccaa6c78a5ULL) * 0x9e3779b97f4a7c15ULL;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A cheaper step than cs_mix, for addresses and small numbers. Only its upper bits are well spread, so a chain of
 * them mostly ends in one cs_mix. */
static CS_INLINE uint64_t cs_stir(uint64_t sum, uint64_t value)
{
    return (sum + value) * 0x9e3779b97f4a7c15ULL;
}

static inline uint64_t cs_mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = cs_mix(hash, (unsigned char)*text);
    return cs_mix(hash, 0);
}

static inline const char *cs_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static inline int cs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline int cs_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

/* Whether these bytes are one of the words in a list with spaces between them. */
static inline bool cs_is_one_of(const char *word, size_t length, const char *list)
{
    for (const char *at = list; length && (at = strchr(at, *word)) && *at; at++)
        if ((at == list || at[-1] == ' ') && strcspn(at, " ") == length && !memcmp(at, word, length))
            return true;
    return false;
}
